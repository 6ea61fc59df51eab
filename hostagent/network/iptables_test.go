package network

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestNetwork(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Network")
}

var _ = It("removes the cluster's chains and the jumps to them, and no rule that was there or is the operator's", func() {
	nat := table{name: "nat"}
	for _, line := range []string{
		":PREROUTING ACCEPT [0:0]", ":DOCKER - [0:0]", ":CNI-podman - [0:0]", ":KUBE-SERVICES - [0:0]", ":KUBE-SVC-A - [0:0]",
		`-A PREROUTING -m comment --comment "kubernetes service portals" -j KUBE-SERVICES`,
		`-A PREROUTING -m comment --comment "not -j KUBE-SERVICES" -j DOCKER`,
		"-A PREROUTING -j CNI-podman", "-A KUBE-SERVICES -j KUBE-SVC-A", "COMMIT",
	} {
		nat.read(line)
	}
	Expect(nat.removal([]string{"CNI-podman"})).To(Equal(`*nat
-D PREROUTING -m comment --comment "kubernetes service portals" -j KUBE-SERVICES
-F KUBE-SERVICES
-F KUBE-SVC-A
-X KUBE-SERVICES
-X KUBE-SVC-A
COMMIT
`))
	Expect(nat.removal(nat.chains)).To(BeEmpty())
})
