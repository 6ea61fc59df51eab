package census_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/census"
)

func TestCensus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Census")
}

// A sound manager breaks no rule, so these show that each breach would be seen.
var _ = Describe("An auditor", func() {
	var (
		objects  census.Objects
		auditor  *census.Auditor
		broken   []string
		now      time.Time
		lent     *infrav1.ByoHost
		borrower *clusterv1.Machine
	)
	addHost := func(name string) *infrav1.ByoHost {
		host := &infrav1.ByoHost{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{infrav1.SharedLabel: "true"}}}
		host.Status.Conditions.SetAt(now, infrav1.TrueCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatReason))
		objects.Hosts = append(objects.Hosts, host)
		return host
	}
	// addMachine gives a team one, of its own name.
	addMachine := func(team string) *clusterv1.Machine {
		meta := metav1.ObjectMeta{Namespace: team, Name: team, Labels: map[string]string{clusterv1.MachineSetNameLabel: team}}
		machine, byoMachine := &clusterv1.Machine{ObjectMeta: meta}, &infrav1.ByoMachine{ObjectMeta: meta}
		machine.Spec.InfrastructureRef.Name, byoMachine.Spec.Interruptible = team, team == "batch"
		byoMachine.Status.Conditions.SetAt(now, infrav1.FalseCondition(infrav1.ReadyCondition, infrav1.HostsUnavailableReason, ""))
		objects.Machines, objects.ByoMachines = append(objects.Machines, machine), append(objects.ByoMachines, byoMachine)
		return machine
	}
	claim := func(host *infrav1.ByoHost, team string) {
		host.SetClaim(infrav1.HostClaim{
			ID: team, Namespace: team, Group: team, Machine: team, ByoMachine: team, Interruptible: team == "batch",
		}, "")
	}
	reserve := func(share infrav1.NamespaceQuota) {
		shares := []infrav1.NamespaceQuota{share, {Name: "owner"}, {Name: "batch"}}
		objects.Quotas = []*infrav1.ByoHostQuota{{Spec: infrav1.ByoHostQuotaSpec{Namespaces: shares}}}
	}
	endDemand := func() {
		objects.ByoMachines = slices.DeleteFunc(objects.ByoMachines, func(m *infrav1.ByoMachine) bool { return m.Name == "owner" })
	}
	observe := func() []string {
		auditor.Observe(now, objects)
		return broken
	}
	evict := func() []string {
		observe()
		auditor.Evicted(now, borrower)
		return broken
	}
	wait := func(length time.Duration) []string {
		observe()
		auditor.Tick(now)
		auditor.Tick(now.Add(length))
		return broken
	}

	BeforeEach(func() {
		objects, broken, now = census.Objects{}, nil, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		auditor = census.NewAuditor(time.Second, func(b census.Breach) { broken = append(broken, b.Rule) })
		lent, borrower = addHost("lent"), addMachine("batch")
		claim(lent, "batch")
		addMachine("owner")
		lent.Spec.Earmark = &infrav1.Earmark{For: infrav1.Requester{Namespace: "owner", Group: "owner"}}
	})

	It("lets a host idle for less than a minute", func() {
		addHost("free")
		Expect(wait(59 * time.Second)).To(BeEmpty())
		Expect(wait(time.Minute)).To(ConsistOf(census.Idle))
	})

	DescribeTable("counts a claim for the host that has idled longest", func(otherFreeAfter time.Duration, expected OmegaMatcher) {
		addHost("last in rank")
		addMachine("third")
		observe()
		auditor.Tick(now)
		other := addHost("other")
		observe()
		auditor.Tick(now.Add(otherFreeAfter))
		claim(other, "third")
		now = now.Add(50 * time.Second)
		observe()
		auditor.Tick(now.Add(20 * time.Second))
		Expect(broken).To(expected)
	},
		Entry("which then has only the other's time against it", 40*time.Second, BeEmpty()),
		Entry("so that two hosts which idled need two claims", time.Second, ConsistOf(census.Idle)),
	)

	It("lets a host idle that is reserved for another", func() {
		addHost("free")
		reserve(infrav1.NamespaceQuota{Name: "other", Reserved: 1})
		Expect(wait(time.Hour)).To(BeEmpty())
	})

	It("sees an earmark and an eviction that nobody waits for", func() {
		endDemand()
		Expect(wait(time.Minute)).To(ConsistOf(census.StaleEarmark))
		Expect(evict()).To(ContainElement(census.InVain))
	})

	It("sees the eviction of a Machine that is not interruptible", func() {
		objects.ByoMachines[0].Spec.Interruptible = false
		Expect(evict()).To(ConsistOf(census.NotInterruptible))
	})

	It("sees an eviction beside a free host", func() {
		addHost("free")
		Expect(evict()).To(ConsistOf(census.InVain))
	})

	It("sees an eviction for a host that another reservation needs", func() {
		reserve(infrav1.NamespaceQuota{Name: "other", Reserved: 1, Lend: 1})
		Expect(evict()).To(ConsistOf(census.InVain))
	})

	It("sees a host go to another than it was taken back for", func() {
		Expect(evict()).To(BeEmpty())
		claim(lent, "other")
		Expect(observe()).To(ConsistOf(census.InVain))
	})

	It("lets it go to another once the demand has gone", func() {
		evict()
		endDemand()
		observe()
		claim(lent, "other")
		Expect(observe()).To(BeEmpty())
	})

	DescribeTable("goes by its reservation once the group has failed on another host", func(reserved int32, expected OmegaMatcher) {
		reserve(infrav1.NamespaceQuota{Name: "owner", Reserved: reserved})
		evict()
		addHost("failed").Spec.SetAside = &infrav1.SetAside{For: []infrav1.Requester{lent.Spec.Earmark.For}}
		observe()
		claim(lent, "other")
		Expect(observe()).To(expected)
	},
		Entry("and lets the host go to another beyond it", int32(0), BeEmpty()),
		Entry("but not within it", int32(1), ConsistOf(census.InVain)),
	)
})
