package allocate

import (
	"cmp"
	"slices"
	"sort"

	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/placement"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

// offers reports whether a queue could have a host, quotas aside.
func (l *ledger) offers(q *queue, host *Host) bool {
	if !l.open(host) && !l.mayReclaim(q, host) {
		return false
	}
	return !l.keptForAnother(q, host) && !hoststate.SetAsideFor(host.ByoHost, q.Requester) && q.inDomain(host)
}

func (l *ledger) keptForAnother(q *queue, host *Host) bool {
	group, earmarked := l.earmarkOf(host)
	return earmarked && group != q.Requester
}

// mayReclaim is false where others would lose a Node for nothing: for a host of the group's own, as after an edit of its
// template, and for a group that has lately failed on a host, unless its reservation entitles it to another try.
func (l *ledger) mayReclaim(q *queue, host *Host) bool {
	if l.horizon == now || q.Interruptible || !l.reclaimable(host) {
		return false
	}
	user, _ := l.userOf(host)
	return user.Requester != q.Requester && (!q.failedLately || l.hasReservationIn(q.Namespace, host.Quotas))
}

// options returns the hosts that a queue is to try, in order. Nobody gives way while an open host will do.
func (l *ledger) options(q *queue) []*Host {
	q.failedLately = slices.ContainsFunc(q.Hosts, func(host *Host) bool { return hoststate.SetAsideFor(host.ByoHost, q.Requester) })
	var earmarked, open, taken []*Host
	for _, host := range q.Hosts {
		switch {
		case !l.offers(q, host):
		case !l.open(host):
			taken = append(taken, host)
		case q.hasEarmarked(host):
			earmarked = append(earmarked, host)
		default:
			open = append(open, host)
		}
	}
	slices.SortStableFunc(taken, func(a, b *Host) int { return l.byLoss(q, a, b) })
	return slices.Concat(earmarked, l.keepTogether(q, preferReturning(q.Cluster, open)), taken)
}

// preferReturning puts first, among the hosts of each rank, those that still have a cluster's images. The hosts come in
// the order of their ranks. Ranking is slow, so the end of each rank is found by bisection.
func preferReturning(cluster string, hosts []*Host) []*Host {
	returning := func(host *Host) bool { return host.Spec.LastCluster == cluster }
	if cluster == "" || !slices.ContainsFunc(hosts, returning) {
		return hosts
	}
	ordered := make([]*Host, 0, len(hosts))
	for len(hosts) > 0 {
		end := sort.Search(len(hosts), func(i int) bool { return placement.Rank(hosts[0].ByoHost, hosts[i].ByoHost) != 0 })
		var others []*Host
		for _, host := range hosts[:end] {
			if returning(host) {
				ordered = append(ordered, host)
			} else {
				others = append(others, host)
			}
		}
		ordered, hosts = append(ordered, others...), hosts[end:]
	}
	return ordered
}

// byLoss orders the hosts of interruptible Machines by what is lost in taking them. A notice that has begun goes on.
func (l *ledger) byLoss(q *queue, a, b *Host) int {
	if q.hasEarmarked(a) && q.hasEarmarked(b) {
		return a.Spec.Earmark.Since.Compare(b.Spec.Earmark.Since.Time)
	}
	if order := cmp.Or(trueFirst(q.hasEarmarked(a), q.hasEarmarked(b)), trueFirst(l.empty(a), l.empty(b))); order != 0 || l.empty(a) {
		return order
	}
	first, second := a.Spec.Claim.Requester(), b.Spec.Claim.Requester()
	order := trueFirst(!l.AllOrNothing.Has(first), !l.AllOrNothing.Has(second))
	if order == 0 && l.AllOrNothing.Has(first) {
		// One job loses all its hosts before a second loses any.
		order = cmp.Or(cmp.Compare(first.Namespace, second.Namespace), cmp.Compare(first.Group, second.Group))
	}
	return cmp.Or(order, timing.Of(b.Spec.Claim.ClaimedAt).Compare(timing.Of(a.Spec.Claim.ClaimedAt)))
}

// empty is true too of a host that is no Node yet.
func (l *ledger) empty(host *Host) bool {
	return host.Spec.Claim == nil || !host.Spec.Claim.Joined || l.Empty.Has(host.Key())
}
