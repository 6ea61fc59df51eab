//go:build e2e

package selftest

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
)

// When the end-to-end specs fail, this tells whether the hosts or Fromzero are at fault:
// it starts kubelet by hand, with no agent and no manager.
func TestHostRunsAGPUPod(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(200 * time.Millisecond)

	network, err := testhost.NewNetwork(ctx)
	g.Expect(err).NotTo(HaveOccurred())
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{Address: testhost.Gateway})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })
	host, err := network.Boot(ctx, testhost.Options{Name: "gpu-1", PCIDevices: []testhost.PCIDevice{testhost.A100}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(host.Journal(context.WithoutCancel(ctx), 60))
		}
		g.Expect(host.Stop()).To(Succeed())
	})

	t.Log("the host boots cleanly, with only the planted device")
	g.Expect(host.Exec(ctx, "systemctl", "is-system-running", "--wait")).To(Equal("running\n"))
	g.Expect(host.Exec(ctx, "sh", "-c", "cat /sys/bus/pci/devices/*/class")).To(Equal("0x030200\n"))

	t.Log("a pod gets the GPU")
	g.Expect(host.StartDevicePlugin(ctx, "nvidia.com/gpu", 1, time.Second)).To(Succeed())
	g.Expect(host.WriteFile(ctx, "/root/kubeconfig", cluster.Kubeconfig, 0o600)).To(Succeed())
	g.Expect(host.WriteFile(ctx, "/root/kubelet.yaml", []byte(testhost.KubeletConfig), 0o600)).To(Succeed())
	g.Expect(host.WriteFile(ctx, "/root/ca.crt", cluster.CA, 0o600)).To(Succeed())
	g.Expect(host.StartService(ctx, "kubelet.service",
		"kubelet", "--kubeconfig=/root/kubeconfig", "--config=/root/kubelet.yaml", "--client-ca-file=/root/ca.crt")).To(Succeed())
	runGPUPod(ctx, g, cluster)

	t.Log("and again as a new Node, with kubelet's state wiped")
	g.Expect(host.Exec(ctx, "systemctl", "stop", "kubelet")).Error().To(Succeed())
	g.Expect(cluster.Client.DeleteAllOf(ctx, &corev1.Node{})).To(Succeed())
	g.Expect(host.Exec(ctx, "sh", "-c", "rm -r /var/lib/kubelet/* && systemctl start kubelet")).Error().To(Succeed())
	runGPUPod(ctx, g, cluster)

	t.Log("and again after a power cut")
	g.Expect(host.PowerOff()).To(Succeed())
	g.Expect(host.Exec(ctx, "true")).Error().To(MatchError("gpu-1 is off"))
	g.Expect(cluster.Client.DeleteAllOf(ctx, &corev1.Node{})).To(Succeed())
	g.Expect(host.PowerOn(ctx)).To(Succeed())
	runGPUPod(ctx, g, cluster)
}

func runGPUPod(ctx context.Context, g Gomega, cluster *lab.Cluster) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "gpu-"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:      "main",
			Image:     testhost.Image,
			Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}},
		}}},
	}
	g.Expect(cluster.Client.Create(ctx, pod)).To(Succeed())
	refresh := func() error { return cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod) }
	g.Eventually(func() (corev1.PodStatus, error) {
		err := refresh()
		return pod.Status, err
	}).Should(HaveField("Phase", corev1.PodRunning))

	devices, _, err := cluster.Kubectl(ctx, "", "exec", pod.Name, "--", "sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES")
	g.Expect(devices, err).To(Equal("gpu-0\n"))

	g.Expect(cluster.Client.Delete(ctx, pod)).To(Succeed())
	g.Eventually(refresh).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}
