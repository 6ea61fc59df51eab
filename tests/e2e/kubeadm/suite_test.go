//go:build e2e

// Package kubeadm_test builds examples/kubeadm-cluster.yaml on real hosts, with Cluster API's own
// kubeadm controllers.
package kubeadm_test

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
	"github.com/fromzero-dev/fromzero/tests/scene"
)

var (
	network *testhost.Network
	s       *scene.Scene
)

func TestKubeadm(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Kubeadm")
}

var _ = BeforeSuite(func(ctx context.Context) {
	log.SetLogger(GinkgoLogr)
	network = must(testhost.NewNetwork(ctx))
	management := must(lab.Start(ctx, lab.Options{
		ClusterOptions: lab.ClusterOptions{Address: testhost.Gateway},
		Kubeadm:        true,
		FeatureGates:   []string{"ReconcilerRateLimiting=false"},
	}))
	DeferCleanup(management.Stop)
	s = must(scene.New(ctx, management, scene.Options{NoCluster: true}))
})

var _ = JustAfterEach(func(ctx context.Context) {
	if !CurrentSpecReport().Failed() {
		return
	}
	AddReportEntry("objects", must(s.Kubectl(ctx, "get", "kubeadmcontrolplanes,machines,byomachines,byohosts", "--output=wide")))
	for _, program := range []string{"manager", "kubeadm-control-plane"} {
		output := must(os.ReadFile(s.Lab.LogPath(program)))
		AddReportEntry("the log of "+program+" ends", string(output[max(0, len(output)-4000):]))
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
