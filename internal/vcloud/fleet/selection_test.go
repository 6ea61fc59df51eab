package fleet_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/internal/vcloud/fleet"
)

const tag = "autoscaler.k8s.io.infra.vnetwork.dev/enabled=true"

func nodes(specs ...string) fleet.Selection {
	GinkgoHelper()
	var selection fleet.Selection
	for _, spec := range specs {
		Expect(selection.AddNodes(spec)).To(Succeed())
	}
	return selection
}

var _ = Describe("Selection", func() {
	It("by default takes each pool that has bounds", func(ctx context.Context) {
		f := start(ctx, fleet.Selection{}, pool("a", 0, 0, 3), pool("b", 1, 1, 1), pool("fixed", 2, 0, 0))
		Expect(f.groupIDs()).To(HaveExactElements("a", "b"))
		Expect(f.owner("fixed-m1")).To(BeEmpty())
		Expect(f.Increase(ctx, "fixed", 1)).To(MatchError(fleet.ErrUnknownPool))
	})

	It("takes only the pools that --nodes names, with its bounds", func(ctx context.Context) {
		f := start(ctx, nodes("1:5:a-name", "0:2:fixed", "0:1:absent"), pool("a", 1, 0, 3), pool("b", 1, 1, 2), pool("fixed", 2, 0, 0))
		Expect(f.Groups()).To(HaveExactElements(
			HaveField("Bounds", fleet.Bounds{Min: 1, Max: 5}),
			HaveField("Bounds", fleet.Bounds{Min: 0, Max: 2}),
		))
	})

	DescribeTable("adds discovered pools to the named ones",
		func(ctx context.Context, spec string) {
			selection := nodes("0:2:fixed")
			Expect(selection.AddDiscovery(spec)).To(Succeed())
			Expect(start(ctx, selection, pool("a", 0, 0, 3), pool("fixed", 0, 0, 0)).groupIDs()).To(HaveExactElements("a", "fixed"))
		},
		Entry(nil, "vcloud:tag="+tag),
		Entry(nil, "vcloud:"+tag),
	)

	It("withholds pools that share the name in --nodes", func(ctx context.Context) {
		twin := pool("b", 0, 0, 3)
		twin.Name = "a-name"
		f := start(ctx, nodes("0:2:a-name"), pool("a", 0, 0, 3), twin)
		Expect(f.Groups()).To(BeEmpty())
		Expect(f.Group("a")).Error().To(MatchError(ContainSubstring(`more than one pool is called "a-name"`)))
	})

	It("withholds a pool whose minimum is above its maximum", func(ctx context.Context) {
		f := start(ctx, fleet.Selection{}, pool("a", 2, 2, 0), pool("b", 0, 0, 1))
		Expect(f.groupIDs()).To(HaveExactElements("b"))
		Expect(f.Group("a")).Error().To(MatchError(ContainSubstring("minSize 2 and maxSize 0")))
	})

	DescribeTable("refuses --nodes",
		func(spec, cause string) {
			selection := nodes("0:1:taken")
			Expect(selection.AddNodes(spec)).To(MatchError(ContainSubstring(cause)))
		},
		Entry(nil, "1:3", "expected MIN:MAX:NAME"),
		Entry(nil, "-1:3:a", "whole numbers"),
		Entry(nil, "0:99999999999:a", "whole numbers"),
		Entry(nil, "3:1:a", "at least MIN"),
		Entry(nil, "1:3:taken", "given twice"),
	)
})
