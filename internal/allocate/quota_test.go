package allocate_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/allocate"
)

var _ = DescribeTable("A quota with 2 reserved and at most 5 for a, and 2 reserved for b",
	func(namespace string, free, usedByA, usedByB, want int, limit string) {
		names := strings.Fields("h0 h1 h2 h3 h4 h5 h6 h7 h8 h9")[:free+usedByA+usedByB]
		w := newWorld(strings.Join(names, " "))
		w.quota("", share{Name: "a", Reserved: 2, Max: new(int32(5))}, share{Name: "b", Reserved: 2})
		w.holds(w.firm("a", 0), strings.Join(names[:usedByA], " "))
		w.holds(w.firm("b", 0), strings.Join(names[usedByA:usedByA+usedByB], " "))
		group := w.firm(namespace, 10)
		granted := w.claims(group)
		Expect(strings.Fields(granted)).To(HaveLen(want))
		Expect(w.supply(group).Total()).To(BeEquivalentTo(want))
		if limit != "" {
			Expect(w.why(w.holds(group, granted))).To(And(ContainSubstring(limit), HaveSuffix("quota q1")))
		}
	},
	Entry("holds a to its max", "a", 8, 0, 0, 5, "max"),
	Entry("keeps a's reservation from b", "b", 8, 0, 0, 6, "reserved"),
	Entry("keeps only the part that is not in use", "b", 7, 1, 0, 6, "reserved"),
	Entry("gives b nothing more once the rest is owed to a", "b", 2, 0, 6, 0, "reserved"),
	Entry("serves a reservation although hosts are short", "a", 1, 0, 0, 1, ""),
	Entry("serves the second reservation too, if it asks first", "b", 1, 0, 0, 1, ""),
	Entry("gives nothing to a namespace that is over its max already", "a", 2, 6, 2, 0, "max"),
	Entry("gives nothing to a namespace that it does not list", "c", 8, 0, 0, 0, ""),
)

var _ = It("A quota with a term that is not valid withholds every shared host that its other terms pick", func() {
	w := newWorld("b1 a1")
	stored := &infrav1.ByoHostQuota{ObjectMeta: metav1.ObjectMeta{Name: "q"}, Spec: infrav1.ByoHostQuotaSpec{
		Namespaces: []share{{Name: "team", Reserved: 1}},
		Selector: metav1.LabelSelector{
			MatchLabels:      map[string]string{"rack": "a"},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "model", Operator: "in", Values: []string{"h100"}}},
		},
	}}
	w.quotas = append(w.quotas, allocate.NewQuota(stored))
	group := w.firm("team", 2)
	Expect(w.claims(group)).To(Equal("b1"))
	Expect(w.why(group)).To(ContainSubstring("invalid selector"))
})

var _ = Describe("A reservation", func() {
	var (
		w     *world
		quota *allocate.Quota
	)
	BeforeEach(func() {
		w = newWorld("h1 h2 h3")
		quota = w.quota("", share{Name: "owner", Reserved: 1}, share{Name: "other"})
	})
	shortfalls := func() []string { return w.fleet().Standing(quota).Shortfalls }

	It("keeps a host that its owner's groups can use", func() {
		w.only(w.firm("owner", 0), "h1")
		Expect(w.claims(w.firm("other", 3))).To(Equal("h2 h3"))
		Expect(shortfalls()).To(BeEmpty())
	})

	It("keeps any host for an owner that has no group yet", func() {
		Expect(w.claims(w.firm("other", 3))).To(Equal("h1 h2"))
		Expect(shortfalls()).To(BeEmpty())
	})

	It("keeps none that a second quota forbids its owner", func() {
		w.quota("h3", share{Name: "other"})
		w.quota("h2", share{Name: "other"}, share{Name: "owner", Max: new(int32(0))})
		Expect(w.claims(w.firm("other", 3))).To(Equal("h2 h3"))
		w.holds(w.firm("other", 0), "h1")
		Expect(shortfalls()).To(ConsistOf(
			"owner can have 0 of its 1 reserved hosts: 1 held by a Machine that cannot be interrupted, 2 kept from it by another quota"))
	})

	It("does not count on a host that a second quota reserves for someone else", func() {
		w.quota("h3", share{Name: "other", Reserved: 1}, share{Name: "owner"})
		w.firm("other", 0)
		Expect(w.claims(w.only(w.firm("other", 2), "h1 h2"))).To(Equal("h1"))
	})

	It("is met once by a host that two quotas reserve for one namespace", func() {
		w.quota("", share{Name: "owner", Reserved: 1}, share{Name: "other"})
		Expect(w.claims(w.firm("other", 3))).To(Equal("h1 h2"))
	})

	It("says that it is short when its hosts are drained, or of no use", func() {
		w.only(w.firm("owner", 0), "h1")
		w.host("h1").Spec.Cordoned = true
		Expect(shortfalls()).To(ConsistOf("owner can have 0 of its 1 reserved hosts: 1 out of service, 2 of no use to its groups"))
		Expect(w.claims(w.firm("other", 3))).To(Equal("h2 h3"))
	})

	It("lets its owner trade the host that was kept for it", func() {
		w = newWorld("h1 h2")
		w.quota("", share{Name: "a", Reserved: 1}, share{Name: "b", Reserved: 1})
		w.firm("b", 0)
		Expect(w.claims(w.only(w.firm("b", 1), "h1"))).To(Equal("h1"))
	})

	It("does not let its owner take the only host that another's can use", func() {
		w = newWorld("h1 h2")
		w.quota("", share{Name: "a", Reserved: 1}, share{Name: "b", Reserved: 1})
		w.only(w.firm("b", 0), "h1")
		Expect(w.claims(w.firm("a", 2))).To(Equal("h2"))
	})

	It("is not given away on the strength of a release that has not ended", func() {
		other := w.holds(w.firm("other", 1), "h1 h2")
		w.host("h1").BeginRelease(noon)
		Expect(w.claims(other)).To(BeEmpty())
		Expect(w.supply(other)).To(Equal(allocate.Supply{Returning: 1, Quota: "q1"}))
	})
})

var _ = Describe("Waiting Machines are served", func() {
	It("reservations first, then the namespace furthest below its share, then the oldest", func() {
		w := newWorld("x1 x2 x3 h1 h2 h3 h4")
		w.quota("", share{Name: "rich"}, share{Name: "poor"}, share{Name: "owner", Reserved: 2})
		rich, poor, owner := w.holds(w.firm("rich", 9), "x1 x2"), w.firm("poor", 9), w.holds(w.firm("owner", 1), "x3")
		Expect([]string{w.claims(owner), w.claims(poor), w.claims(rich)}).To(Equal([]string{"h1", "h2 h3", "h4"}))
	})

	It("in turns where there is no quota, and interruptible ones last", func() {
		w := newWorld("h1 h2 h3 h4")
		spot, first, second := w.spot("batch", 9), w.holds(w.firm("first", 9), "h1"), w.firm("second", 9)
		Expect([]string{w.claims(second), w.claims(first), w.claims(spot)}).To(Equal([]string{"h2 h4", "h3", ""}))
	})

	Describe("by what their namespace holds, whichever hosts their own group selects:", func() {
		It("the oldest of one namespace", func() {
			w := newWorld("x1 x2 h1")
			wide, narrow := w.holds(w.firm("team", 1), "x1 x2"), w.only(w.firm("team", 1), "h1")
			Expect([]string{w.claims(wide), w.claims(narrow)}).To(Equal([]string{"h1", ""}))
		})

		It("the oldest of one namespace, under two quotas", func() {
			w := newWorld("x1 x2 h1")
			w.quota("x1 x2", share{Name: "team"})
			w.quota("h1", share{Name: "team"})
			wide, narrow := w.holds(w.firm("team", 1), "x1 x2"), w.only(w.firm("team", 1), "h1")
			Expect([]string{w.claims(wide), w.claims(narrow)}).To(Equal([]string{"h1", ""}))
		})

		It("the poorer of two", func() {
			w := newWorld("x1 x2 x3 h1")
			w.holds(w.firm("rich", 0), "x1 x2")
			rich, poor := w.only(w.firm("rich", 1), "h1"), w.holds(w.firm("poor", 1), "x3")
			Expect([]string{w.claims(rich), w.claims(poor)}).To(Equal([]string{"", "h1"}))
		})
	})

	It("with no regard to hosts of a kind that is not in question", func() {
		w := newWorld("x1 x2 h1")
		w.only(w.holds(w.firm("first", 1), "x1 x2"), "x1 x2")
		first, second := w.only(w.firm("first", 1), "h1"), w.only(w.firm("second", 1), "h1")
		Expect([]string{w.claims(first), w.claims(second)}).To(Equal([]string{"h1", ""}))
	})
})
