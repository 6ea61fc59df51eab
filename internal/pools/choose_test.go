package pools_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

var _ = Describe("Under a max of one host, a choice that was recorded earlier", func() {
	var index *pools.HostIndex
	free := func(name, version string) *infrav1.ByoHost {
		shared := host(name, nil)
		shared.Labels, shared.ResourceVersion = pairs{infrav1.SharedLabel: "true"}, version
		return shared
	}
	want := func(machine string) pools.Want {
		GinkgoHelper()
		want, err := pools.WantOf(byoMachine(machine, "workers"), &clusterv1.Machine{ObjectMeta: named(machine)}, pools.Expectations{})
		Expect(err).NotTo(HaveOccurred())
		return want
	}
	choose := func(machine string) *infrav1.ByoHost {
		chosen, _ := pools.NewFleet(index).Choose(want(machine))
		return chosen
	}
	chooseAgain := func(host *infrav1.ByoHost) (bool, error) {
		return pools.NewFleet(index).ChooseAgain(want("earlier"), host)
	}
	BeforeEach(func() {
		index = pools.NewHostIndex([]infrav1.ByoHost{*free("a", "1"), *free("b", "1")})
		index.SetQuotas([]infrav1.ByoHostQuota{{ObjectMeta: named("all"), Spec: infrav1.ByoHostQuotaSpec{
			Namespaces: []infrav1.NamespaceQuota{{Name: "default", Max: new(int32(1))}},
		}}})
	})

	It("waits until the index has the version that it would write to, and then counts", func() {
		Expect(chooseAgain(free("b", "2"))).Error().To(Satisfy(apierrors.IsConflict))
		index.Store(free("b", "2"))
		Expect(chooseAgain(free("b", "2"))).To(BeTrue())
		Expect(choose("later")).To(BeNil())
	})

	It("waits while another machine is claiming that host, so that neither drops the other's choice", func() {
		contested := choose("later")
		Expect(chooseAgain(contested)).Error().To(Satisfy(apierrors.IsConflict))
		index.DropChoice(contested)
		Expect(chooseAgain(contested)).To(BeTrue())
		Expect(chooseAgain(contested)).To(BeTrue(), "it does not wait for itself")
	})

	It("is not kept once another host has been chosen", func() {
		Expect(choose("later")).To(HaveField("Name", "a"))
		Expect(chooseAgain(free("b", "1"))).To(BeFalse())
	})
})
