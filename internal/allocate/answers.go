package allocate

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// Claims returns the host that each waiting Machine may claim now, if there is one.
func (f *Fleet) Claims() map[types.NamespacedName]*Host {
	queues, claims := f.queues(false), map[types.NamespacedName]*Host{}
	f.newLedger(grants{}, now).serve(queues)
	for _, q := range queues {
		for i, host := range q.served {
			claims[q.Waiting[i].Key] = host
		}
	}
	return claims
}

// Earmarks returns the hosts that are to be taken back, each with the group that waits for it. A host keeps its earmark
// until that group has claimed it, or no longer needs it.
func (f *Fleet) Earmarks() map[*Host]infrav1.Requester {
	queues, earmarks := f.queues(false), map[*Host]infrav1.Requester{}
	f.serve(grants{}, queues)
	for _, q := range queues {
		for _, host := range q.served {
			if host.Verdict.Reclaimable || q.hasEarmarked(host) {
				earmarks[host] = q.Requester
			}
		}
	}
	// A Machine whose claim is being written has left its queue, and is back in it if the write fails.
	for _, group := range f.Groups {
		for _, host := range group.Hosts {
			if group.hasEarmarked(host) && host.Choice.Holds(f.Now) && host.Choice.Requester == group.Requester {
				earmarks[host] = group.Requester
			}
		}
	}
	return earmarks
}

// Withheld returns a function that says why a group may not have a free host that fits it. The reason is zero if it may.
func (f *Fleet) Withheld(group *Group) func(*Host) hoststate.Reason {
	l, q := f.newLedger(grants{}, now), &queue{Group: group, wants: max(len(group.Waiting), 1)}
	l.chooseDomain(q)
	return func(host *Host) hoststate.Reason {
		_, reason := l.withholding(q.User, host)
		switch {
		case hoststate.SetAsideFor(host.ByoHost, group.Requester):
			return hoststate.SetAsideReason
		case reason != hoststate.Reason{}:
			return reason
		case q.domain != "" && !q.inDomain(host):
			return hoststate.Is("not in " + q.Topology.Key + " " + q.domain)
		case l.keptForAnother(q, host):
			return hoststate.Is("taken back for another group")
		}
		return hoststate.Reason{}
	}
}

// serve adds to what is given: first the hosts that are free now, and then the rest.
func (f *Fleet) serve(given grants, queues []*queue) {
	for _, within := range []horizon{now, soon} {
		if slices.ContainsFunc(queues, func(q *queue) bool { return q.unserved() > 0 }) {
			f.newLedger(given, within).serve(queues)
		}
	}
}
