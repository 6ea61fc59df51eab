package shapes_test

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fromzero-dev/fromzero/internal/shapes"
)

var _ = Describe("The priorities", func() {
	var stored *corev1.ConfigMap
	BeforeEach(func() { stored = &corev1.ConfigMap{} })
	set := func(writer string, ranks ...shapes.Rank) string {
		GinkgoHelper()
		Expect(shapes.Prioritise(stored, writer, ranks)).To(Succeed())
		return stored.Data["priorities"]
	}
	one, eight, vms := shapes.Rank{ID: "a/one", GPUs: 1}, shapes.Rank{ID: "a/eight", GPUs: 8}, shapes.Rank{ID: "a/vms", Bystander: true}

	It("of an idle cluster put the fewest GPUs first, and leave no group out", func() {
		Expect(set("a", eight, one, vms)).To(MatchYAML(`{1000: [^a/vms$], 999: [^a/one$], 992: [^a/eight$], 1: [.*]}`))
	})

	DescribeTable("prefer a larger host as the cluster grows, and never one with GPUs to one with none", func(held int64, order ...string) {
		ranks := []shapes.Rank{{ID: "0", Replicas: 50}, {ID: "1", GPUs: 1, Replicas: held}, {ID: "2", GPUs: 2}, {ID: "8", GPUs: 8}}
		priorities := shapes.Priorities(ranks)
		Expect(slices.SortedFunc(maps.Keys(priorities), func(a, b string) int { return int(priorities[b] - priorities[a]) })).
			To(Equal(order))
		Expect(slices.Compact(slices.Sorted(maps.Values(priorities)))).To(HaveLen(len(ranks)))
	},
		Entry("idle", int64(0), "0", "1", "2", "8"),
		Entry("with one GPU", int64(1), "0", "1", "2", "8"),
		Entry("with two", int64(2), "0", "2", "1", "8"),
		Entry("with seven", int64(7), "0", "2", "1", "8"),
		Entry("with eight", int64(8), "0", "8", "2", "1"),
	)

	It("put the all-or-nothing group with the most room first, but after one with no GPUs", func() {
		Expect(shapes.Priorities([]shapes.Rank{
			{ID: "two of 1", GPUs: 1, AllOrNothing: true, Spare: 2},
			{ID: "one of 8", GPUs: 8, AllOrNothing: true, Spare: 1},
			{ID: "three of 4", GPUs: 4, AllOrNothing: true, Spare: 3},
			{ID: "one of 0", AllOrNothing: true, Spare: 1},
		})).To(Equal(map[string]int64{"one of 0": 1000, "three of 4": 999, "one of 8": 998, "two of 1": 997}))
	})

	It("of two teams stand together, and settle", func() {
		set("a", one, eight)
		both := set("b", shapes.Rank{ID: "b/one", GPUs: 1})
		Expect(both).To(MatchYAML(`{999: [^a/one$, ^b/one$], 992: [^a/eight$], 1: [.*]}`))
		Expect(set("a", one, eight)).To(Equal(both))
		Expect(set("a")).To(MatchYAML(`{999: [^b/one$], 1: [.*]}`))
	})

	It("that people wrote stand, with their comments", func() {
		stored.Data = map[string]string{"priorities": "# Spot is cheap.\n50:\n- .*spot # Really.\n- .*eight\n"}
		Expect(set("a", one, eight, vms)).To(And(
			MatchYAML(`{50: [.*spot, .*eight], 999: [^a/one$]}`), ContainSubstring("# Spot is cheap."), ContainSubstring("# Really.")))
	})

	It("are refused with a pattern that the autoscaler cannot compile", func() {
		stored.Data = map[string]string{"priorities": "3000: ['*gpu*']"}
		Expect(shapes.Prioritise(stored, "a", []shapes.Rank{one})).To(MatchError(ContainSubstring(`"*gpu*"`)))
	})

	It("are left alone if they cannot be read", func() {
		stored.Data = map[string]string{"priorities": "high: everything"}
		Expect(shapes.Prioritise(stored, "a", []shapes.Rank{one})).NotTo(Succeed())
		Expect(stored.Data).To(HaveKeyWithValue("priorities", "high: everything"))
	})
})
