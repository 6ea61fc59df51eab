// Package hosts_test runs the BYOH provider against a real API server and Cluster API, with the real
// agent on simulated hosts.
package hosts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/scene"
)

const (
	heartbeatInterval = 2 * time.Second
	heartbeatTimeout  = 10 * time.Second
)

var (
	management *lab.Lab
	hostSerial atomic.Int32
)

func TestHosts(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Hosts")
}

var _ = BeforeSuite(func(ctx context.Context) {
	klog.SetLogger(GinkgoLogr)
	log.SetLogger(GinkgoLogr)
	management = must(lab.Start(ctx, lab.Options{
		FeatureGates: []string{"ReconcilerRateLimiting=false"},
		ManagerArgs: []string{
			fmt.Sprint("--host-heartbeat-timeout=", heartbeatTimeout), "--host-cleanup-timeout=8s", "--host-gpu-timeout=3s",
		},
	}))
	DeferCleanup(management.Stop)
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		output := must(os.ReadFile(management.LogPath("manager")))
		AddReportEntry("the manager's log ends", string(output[max(0, len(output)-4000):]), ReportEntryVisibilityFailureOrVerbose)
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func testdata(path ...string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(filepath.Join(path...))))
}

// newScene leaves no Machine at work and no Node for the next spec.
func newScene(ctx context.Context, options scene.Options) *scene.Scene {
	GinkgoHelper()
	s := must(scene.New(ctx, management, options))
	DeferCleanup(s.Strike)
	return s
}

// newHost makes a simulated host with a name that no other spec uses.
func newHost(options simhost.Options) *simhost.Host {
	GinkgoHelper()
	if options.Name == "" {
		options.Name = fmt.Sprintf("host-%03d", hostSerial.Add(1))
	}
	options.HeartbeatInterval, options.Log = heartbeatInterval, GinkgoLogr
	host := must(simhost.New(GinkgoT().TempDir(), options))
	DeferCleanup(host.Stop)
	return host
}

// enrol returns hosts that are Ready.
func enrol(ctx context.Context, s *scene.Scene, count int, options simhost.Options) []*simhost.Host {
	GinkgoHelper()
	file := must(s.Enrolment(ctx))
	hosts := make([]*simhost.Host, count)
	for i := range hosts {
		hosts[i] = newHost(options)
		hosts[i].StartAgent(file)
	}
	for _, host := range hosts {
		awaitState(ctx, s, host.Name, infrav1.HostReady)
	}
	return hosts
}

func gpuHost() simhost.Options {
	return simhost.Options{CPUs: 20, Memory: "60Gi", GPUs: 1, Labels: map[string]string{"purpose": "gpu"}}
}

// applyPool applies examples/gpu-pool.yaml, whose group is named gpu.
func applyPool(ctx context.Context, s *scene.Scene) {
	GinkgoHelper()
	must(s.Kubectl(ctx, "apply", "-f", management.Example("gpu-pool.yaml")))
}

// joinedHost returns a host that is the one Node of the group gpu.
func joinedHost(ctx context.Context, s *scene.Scene) *simhost.Host {
	GinkgoHelper()
	host := enrol(ctx, s, 1, gpuHost())[0]
	applyPool(ctx, s)
	Expect(s.Scale(ctx, "gpu", 1)).To(Succeed())
	awaitState(ctx, s, host.Name, infrav1.HostInUse)
	return host
}

func awaitState(ctx context.Context, s *scene.Scene, name string, state infrav1.HostState) {
	GinkgoHelper()
	Eventually(ctx, s.Host).WithArguments(name).Should(HaveField("Status.State", state))
}
