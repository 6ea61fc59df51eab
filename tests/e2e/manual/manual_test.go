//go:build e2e

// Package manual_test follows the manual's three getting-started pages, with their own commands.
package manual_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

func TestManual(t *testing.T) {
	suite.Run(t, "Manual", suite.Timeouts{Eventually: 4 * time.Minute, Polling: time.Second})
}

var network *testhost.Network

var _ = BeforeSuite(func(ctx context.Context) { network = suite.Must(testhost.NewNetwork(ctx)) })

var _ = Describe("A new user", func() {
	var r *reader
	BeforeEach(func(ctx context.Context) {
		if suite.SkipUnlessLong(); !lab.HasAutoscaler() {
			Skip("CLUSTER_AUTOSCALER is not set, and each page ends with the autoscaler at work")
		}
		r = newReader(ctx)
	})

	It("adds GPU hosts to a cluster", func(ctx context.Context) {
		Expect(r.Client.Create(ctx, testhost.KubeletConfigMap())).To(Succeed())
		host := r.addHost(ctx, testhost.Options{Name: "gpu-1", PCIDevices: []testhost.PCIDevice{testhost.RTX4090}})
		Expect(host.StartDevicePlugin(ctx, infrav1.ResourceNVIDIAGPU, 1, 0)).To(Succeed())
		r.follow(ctx, "start-gpu.md", metav1.NamespaceSystem)
	})

	It("makes a new cluster from hosts", func(ctx context.Context) {
		control, worker := r.addHost(ctx, testhost.Options{Name: "control-1"}), r.addHost(ctx, testhost.Options{Name: "worker-1"})
		Expect([]error{
			control.LoadControlPlaneImages(ctx, testhost.Version), worker.LoadKubeProxyImage(ctx, testhost.Version),
			control.WriteFile(ctx, "/root/components.yaml", []byte(testhost.ComponentConfigs()), 0o600),
		}).To(HaveEach(Succeed()))
		for _, host := range []*testhost.Host{control, worker} {
			suite.Must(host.Exec(ctx, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"))
		}
		example, _, err := r.Kubectl(ctx, "", "kustomize", "--load-restrictor=LoadRestrictionsNone", "testdata")
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(filepath.Join(r.dist, "examples", "kubeadm-cluster.yaml"), []byte(example), 0o600)).To(Succeed())
		r.own = []string{"192.0.2.10", control.Address.String()}
		r.follow(ctx, "start-kubeadm.md", metav1.NamespaceDefault)
	})

	It("scales another provider's group from zero", func(ctx context.Context) {
		_, _, err := r.Kubectl(ctx, "", "apply", "--filename", "../../integration/admission/testdata/nutanix-crd.yaml")
		Expect(err).NotTo(HaveOccurred())
		suite.Must(r.run(ctx, `kubectl create secret generic my-cluster-kubeconfig --from-file=value="$KUBECONFIG"`))
		r.follow(ctx, "start-admission.md", metav1.NamespaceDefault)
	})
})
