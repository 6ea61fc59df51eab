package census

import (
	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// claimable returns free hosts that a group surely may claim, all at once.
func (c *census) claimable(g *group) (hosts []*host) {
	taken := map[*infrav1.ByoHostQuota]int{}
	for _, h := range c.hosts {
		if c.freeFor(g, h) && c.sureRoom(g, h, 0) > taken[h.quota] {
			taken[h.quota]++
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// freeFor leaves the quota's figures aside.
func (c *census) freeFor(g *group, h *host) bool {
	keptForAnother := h.Spec.Earmark != nil && !h.earmarkedFor(g) && c.group(h.Spec.Earmark.For) != nil
	return h.is.Free && h.suits(g) && !keptForAnother
}

// mightNeed is false if it is surely in vain to take a host back for a group: the group may not have it, or has enough
// that are free or have been given up for it already.
func (c *census) mightNeed(g *group, h *host) bool {
	if g.config.Interruptible || !h.suits(g) || !c.mightAllow(g, h) {
		return false
	}
	free := len(c.claimable(g))
	for _, rival := range c.groups {
		if rival != g && !rival.config.Interruptible && c.count(func(other *host) bool { return c.freeFor(rival, other) }) > 0 {
			free -= rival.waiting
		}
	}
	givenUp := c.count(func(other *host) bool {
		return other != h && other.is.Returning && other.earmarkedFor(g) && other.suits(g)
	})
	return g.waiting > max(free, 0)+givenUp
}

// surelyNeeds is true if a group may have a host, and would still wait with every other host that is on its way.
func (c *census) surelyNeeds(g *group, h *host) bool {
	if g == nil || !h.obtainable() || !h.suits(g) || h.is.Reclaimable && c.mightBeHeldBack(g, h) {
		return false
	}
	others := c.count(func(other *host) bool {
		return other != h && other.suits(g) && (other.is.Free || other.is.Returning || other.earmarkedFor(g))
	})
	promised := c.beside(h, func(other *host) bool { return other.earmarkedFor(g) && other.suits(g) })
	return min(g.refused, c.sureRoom(g, h, promised)) > others
}

// mightBeHeldBack is true of a group that has failed on a host, and so takes none back beyond its reservation.
func (c *census) mightBeHeldBack(g *group, h *host) bool {
	failedOn := c.count(func(other *host) bool { return hoststate.SetAsideFor(other.ByoHost, g.Requester) })
	return failedOn > 0 && (h.quota == nil || c.unused(h, g.Namespace, possibly) == 0)
}
