// Package allocate decides who gets which host, who waits and who gives way. Claims, earmarks, the kept max, the scale
// guard and every report ask it, and so cannot disagree. It has no client and no clock.
//
// Each answer comes from the same dry run: the waiting Machines are served in order, first from the hosts that are free
// now, and then from those that are being released or can be taken back.
package allocate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// A Fleet is all that an allocation rests on. No question changes it.
type Fleet struct {
	Quotas []*Quota
	// Divided are the hosts that some quota covers.
	Divided []*Host
	// Groups are those that want hosts, and all those of a namespace with a reservation.
	Groups []*Group
	// TopologyKeys are the host labels that any group keeps its hosts together by.
	TopologyKeys []string
	// AllOrNothing names the groups whose jobs end if they lose one host.
	AllOrNothing sets.Set[infrav1.Requester]
	// Empty names the hosts whose Nodes are known to run no pod that would be missed.
	Empty sets.Set[types.NamespacedName]
	Now   time.Time
}

// With returns the fleet as it would be with one more group, which wants no host yet. Such a group matters only to its
// namespace's reservations, so without those the result is the same fleet.
func (f *Fleet) With(group *Group) *Fleet {
	reserves := func(quota *Quota) bool { return slices.Contains(quota.Owners(), group.Namespace) }
	if !slices.ContainsFunc(f.Quotas, reserves) {
		return f
	}
	with := *f
	with.Groups = append(slices.Clip(f.Groups), group)
	return &with
}

// A Host is a ByoHost with what is asked of many at a time: reading that off thousands of them would take milliseconds.
type Host struct {
	*infrav1.ByoHost

	Verdict hoststate.Verdict
	// Quotas are those that cover it.
	Quotas []*Quota
	Choice Choice
}

// Key names the host.
func (h *Host) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: h.Namespace, Name: h.Name}
}

// Serves reports whether every quota over the host lists a namespace.
func (h *Host) Serves(namespace string) bool {
	return !slices.ContainsFunc(h.Quotas, func(quota *Quota) bool { return !quota.Lists(namespace) })
}

// Notice is how long the host's pods have before it is taken back.
func (h *Host) Notice() time.Duration {
	if len(h.Quotas) == 0 {
		return infrav1.DefaultNotice
	}
	notice := h.Quotas[0].notice
	for _, quota := range h.Quotas {
		notice = min(notice, quota.notice)
	}
	return notice
}

// A User is who has a host or asks for one, and on what terms.
type User struct {
	infrav1.Requester

	Interruptible bool
}

// A Choice stands for a claim that is being written. It keeps workers from all choosing the one best host, and counts
// against a quota.
type Choice struct {
	User

	Machine types.NamespacedName
	Until   time.Time
}

// Holds reports whether the claim may yet land.
func (c Choice) Holds(now time.Time) bool { return now.Before(c.Until) }

// A Group is some Machines that ask the same of a host.
type Group struct {
	User

	Demand   placement.Demand
	Topology infrav1.HostTopology
	// Cluster is the one that its hosts join, as namespace/name.
	Cluster string
	// Hosts are those that fit the demand, free or not, the best first.
	Hosts []*Host
	// Replicas is how many hosts it is to have in all. Its first Machine must pick a rack with room for the rest.
	Replicas int
	// Waiting are its Machines that have asked for a host, the oldest first.
	Waiting []Machine
	// Coming is how many more are about to.
	Coming int
}

func (g *Group) hasEarmarked(host *Host) bool {
	return host.Spec.Earmark != nil && host.Spec.Earmark.For == g.Requester
}

// A Machine is a ByoMachine that waits for a host.
type Machine struct {
	Key   types.NamespacedName
	Since time.Time
}
