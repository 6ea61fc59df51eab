package inventory_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fromzero-dev/fromzero/hostagent/inventory"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
)

func TestInventory(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inventory")
}

var _ = It("counts online CPUs, and whole NVIDIA GPUs only", func() {
	host, err := simhost.New(GinkgoT().TempDir(), simhost.Options{Name: "a", Memory: "16326656Ki"})
	Expect(err).NotTo(HaveOccurred())
	Expect(host.WriteFile("/sys/devices/system/cpu/online", "0-3,8,10-11\n")).To(Succeed())
	for device, ids := range map[string][2]string{
		"display": {"0x10de", "0x030000"}, "compute": {"0x10de", "0x030200"}, "virtual": {"0x10de", "0x030200"},
		"audio": {"0x10de", "0x040300"}, "usb": {"0x10de", "0x0c0330"}, "switch": {"0x10de", "0x068000"}, "console": {"0x1a03", "0x030000"},
	} {
		Expect(host.WriteFile("/sys/bus/pci/devices/"+device+"/vendor", ids[0]+"\n")).To(Succeed())
		Expect(host.WriteFile("/sys/bus/pci/devices/"+device+"/class", ids[1]+"\n")).To(Succeed())
	}
	Expect(os.Symlink("../compute", host.Path("/sys/bus/pci/devices/virtual/physfn"))).To(Succeed())

	Expect(inventory.Capacity(host)).To(BeComparableTo(corev1.ResourceList{
		"cpu": resource.MustParse("7"), "memory": resource.MustParse("16326656Ki"),
		"ephemeral-storage": resource.MustParse("200Gi"), "nvidia.com/gpu": resource.MustParse("2"),
	}))
	Expect(inventory.Info(host).OSImage).To(Equal("Simulated Linux 1"))
})
