// Package census judges lending from the stored objects, for the simulation and the soak. It counts hosts and Machines,
// and shares nothing with the allocator that it checks.
//
// Lending has gone wrong if:
//   - a host is free for over a minute while a Machine that may have it waits, or an earmark outlasts its demand for as long.
//     Those minutes count only while a manager leads, and a claim of one host counts for any that would have done as well;
//   - a Machine that is not interruptible is evicted;
//   - a Machine is evicted while no Machine that may have its host needs it, or the host goes elsewhere while that one still does.
//
// Counting is enough only where no two quotas cover one host, and a selector is all that a Machine asks of its host. Where
// the allocator has a choice, the count errs in its favour.
package census

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// Objects are what the management cluster stores at one moment.
type Objects struct {
	Hosts       []*infrav1.ByoHost
	ByoMachines []*infrav1.ByoMachine
	Machines    []*clusterv1.Machine
	Quotas      []*infrav1.ByoHostQuota
}

type census struct {
	hosts []*host
	// groups are those with a Machine that waits.
	groups []*group
}

type host struct {
	*infrav1.ByoHost

	is hoststate.Verdict
	// quota is nil if none covers the host.
	quota *infrav1.ByoHostQuota
}

type group struct {
	infrav1.Requester

	config infrav1.ByoMachineConfig
	// waiting counts its Machines that have no host and could take one. Those that are refused have been told so.
	waiting, refused int
}

func take(objects Objects) *census {
	c := &census{}
	for _, stored := range objects.Hosts {
		h := &host{ByoHost: stored, is: hoststate.Of(stored)}
		for _, quota := range objects.Quotas {
			if stored.Shared() && selects(&quota.Spec.Selector, h) {
				h.quota = quota
			}
		}
		c.hosts = append(c.hosts, h)
	}
	for _, byoMachine := range objects.ByoMachines {
		if machine := objects.machineOf(byoMachine); machine != nil && c.waits(byoMachine) && machine.DeletionTimestamp == nil {
			c.addWaiting(byoMachine, machine)
		}
	}
	return c
}

func (o Objects) machineOf(byoMachine *infrav1.ByoMachine) *clusterv1.Machine {
	return find(o.Machines, func(machine *clusterv1.Machine) bool {
		return machine.Spec.InfrastructureRef.Name == byoMachine.Name && machine.Namespace == byoMachine.Namespace
	})
}

// waits is false for a machine that says that something else holds it up, such as its cluster or its failed joins.
func (c *census) waits(byoMachine *infrav1.ByoMachine) bool {
	reason := byoMachine.Status.Conditions.Get(infrav1.ReadyCondition).Reason
	return byoMachine.Spec.ProviderID == "" && byoMachine.DeletionTimestamp == nil &&
		slices.Contains([]string{"", infrav1.HostsUnavailableReason, clusterv1.InternalErrorReason}, reason) &&
		c.hostOf(byoMachine.Namespace, byoMachine.Name) == nil
}

func (c *census) addWaiting(byoMachine *infrav1.ByoMachine, machine *clusterv1.Machine) {
	name := cmp.Or(machine.Labels[clusterv1.MachineDeploymentNameLabel], machine.Labels[clusterv1.MachineSetNameLabel])
	requester := infrav1.Requester{Namespace: machine.Namespace, Group: name}
	g := c.group(requester)
	if g == nil {
		g = &group{Requester: requester, config: byoMachine.Spec.ByoMachineConfig}
		c.groups = append(c.groups, g)
	}
	g.waiting++
	if byoMachine.Status.Conditions.Get(infrav1.ReadyCondition).Reason == infrav1.HostsUnavailableReason {
		g.refused++
	}
}

// group returns nil if none of the requester's Machines waits.
func (c *census) group(requester infrav1.Requester) *group {
	return find(c.groups, func(g *group) bool { return g.Requester == requester })
}

func (c *census) hostOf(namespace, byoMachine string) *host {
	return find(c.hosts, func(h *host) bool { return h.heldBy(namespace) && h.Spec.Claim.ByoMachine == byoMachine })
}

func (c *census) count(counts func(*host) bool) (n int) {
	for _, h := range c.hosts {
		if counts(h) {
			n++
		}
	}
	return n
}

func (h *host) claimedBy(namespace string) bool {
	return h.Spec.Claim != nil && h.Spec.Claim.Namespace == namespace
}

func (h *host) heldBy(namespace string) bool { return h.claimedBy(namespace) && !h.Releasing() }

func (h *host) earmarkedFor(g *group) bool {
	return h.Spec.Earmark != nil && h.Spec.Earmark.For == g.Requester
}

// obtainable is true of a host that is free, is about to be, or can be taken back.
func (h *host) obtainable() bool { return h.is.Free || h.is.Returning || h.is.Reclaimable }

// spare is true of a host that any reservation could count on.
func (h *host) spare() bool { return h.Spec.SetAside == nil && h.Spec.Earmark == nil }

// suits reports whether a group could ever have a host.
func (h *host) suits(g *group) bool {
	listed := h.quota == nil || h.shareOf(g.Namespace) != nil
	return listed && selects(g.config.Selector, h) && !hoststate.SetAsideFor(h.ByoHost, g.Requester)
}

func selects(selector *metav1.LabelSelector, h *host) bool {
	return selector == nil || labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(labels.Set(h.Labels))
}

func find[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}
