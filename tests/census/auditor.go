package census

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// What must never happen.
const (
	Idle             = "a host is free while a Machine that may have it waits"
	StaleEarmark     = "an earmark outlasts its demand"
	NotInterruptible = "a Machine that is not interruptible is evicted"
	InVain           = "a Machine is evicted in vain"
)

// patience is how long a lapse may last while a manager leads.
const patience = time.Minute

// A Breach is one broken rule.
type Breach struct{ Rule, Host, Detail string }

// An Auditor follows a fleet through its writes.
type Auditor struct {
	// lag is how old the facts may be that the manager acts on.
	lag    time.Duration
	report func(Breach)

	objects Objects
	census  *census
	// needed holds the earmarked hosts that some group might need now, and neededAt when each last was.
	needed   []string
	neededAt map[string]time.Time
	// owed holds each host that was taken back, for as long as its group surely needs it.
	owed map[string]debt
	// lapses are the breaches that the last Tick saw, by when each began.
	lapses map[Breach]time.Time
}

type debt struct {
	to infrav1.Requester
	// evictedClaim is the ID of the claim that gave way.
	evictedClaim string
}

// NewAuditor returns one that has seen no objects.
func NewAuditor(lag time.Duration, report func(Breach)) *Auditor {
	return &Auditor{lag: lag, report: report, census: &census{}, neededAt: map[string]time.Time{}, owed: map[string]debt{}}
}

// Observe is to follow each write to one of the objects. It checks who gets a host that was taken back.
func (a *Auditor) Observe(now time.Time, objects Objects) {
	for _, name := range a.needed {
		a.neededAt[name] = now
	}
	c := take(objects)
	a.followClaims(now, c)
	a.objects, a.census, a.needed = objects, c, nil
	for _, h := range c.hosts {
		if h.Spec.Earmark != nil && slices.ContainsFunc(c.groups, func(g *group) bool { return c.mightNeed(g, h) }) {
			a.needed = append(a.needed, h.Name)
		}
		a.followDebt(h)
	}
}

// followClaims counts each new claim for the host that has idled longest of those that would have done as well. While hosts
// keep coming free, the one that ranks last is passed over each time, and yet no Machine waits the longer for it.
func (a *Auditor) followClaims(now time.Time, next *census) {
	before := a.census
	for _, was := range before.hosts {
		if !was.is.Free {
			continue
		}
		claimed := find(next.hosts, func(h *host) bool { return h.Name == was.Name })
		if claimed == nil || claimed.Spec.Claim == nil {
			continue
		}
		g := before.group(claimed.Spec.Claim.Requester())
		longest, own := idle(was), cmp.Or(a.lapses[idle(was)], now)
		for _, h := range before.hosts {
			since, idles := a.lapses[idle(h)]
			if idles && g != nil && before.freeFor(g, h) && since.Before(cmp.Or(a.lapses[longest], now)) {
				longest = idle(h)
			}
		}
		if longest != idle(was) {
			a.lapses[longest] = own
		}
	}
}

func idle(h *host) Breach { return Breach{Idle, h.Name, "for over a minute"} }

func (a *Auditor) followDebt(h *host) {
	debt, owed := a.owed[h.Name]
	if !owed {
		return
	}
	claim := h.Spec.Claim
	claimedAgain := claim != nil && claim.ID != debt.evictedClaim && !h.Releasing()
	if claimedAgain && claim.Requester() != debt.to {
		detail := fmt.Sprintf("it was taken back for %s, which still waits, and %s has it", debt.to.Group, claim.Machine)
		a.report(Breach{InVain, h.Name, detail})
	}
	if claimedAgain || !a.census.surelyNeeds(a.census.group(debt.to), h) {
		delete(a.owed, h.Name)
	}
}

// Evicted is to be called as the manager evicts a Machine's pod, or begins to remove the Machine.
func (a *Auditor) Evicted(now time.Time, machine *clusterv1.Machine) {
	name := machine.Spec.InfrastructureRef.Name
	byoMachine := find(a.objects.ByoMachines, func(m *infrav1.ByoMachine) bool {
		return m.Name == name && m.Namespace == machine.Namespace
	})
	h := a.census.hostOf(machine.Namespace, name)
	switch {
	case byoMachine != nil && !byoMachine.Spec.Interruptible:
		a.report(Breach{NotInterruptible, infrav1.HostNameIn(byoMachine.Spec.ProviderID), machine.Name})
	case h == nil:
		// It has given its host up meanwhile, and so loses nothing.
	case !slices.Contains(a.needed, h.Name) && now.Sub(a.neededAt[h.Name]) > a.lag:
		a.report(Breach{InVain, h.Name, "no Machine that may have the host of " + machine.Name + " needs it, or it has no earmark"})
	case h.Spec.Earmark != nil && a.census.surelyNeeds(a.census.group(h.Spec.Earmark.For), h):
		a.owed[h.Name] = debt{h.Spec.Earmark.For, h.Spec.Claim.ID}
	}
}

// Tick is to be called every few seconds while a manager leads. It reports what has been amiss for over a minute, among
// its own findings and the caller's.
func (a *Auditor) Tick(now time.Time, others ...Breach) {
	earlier := a.lapses
	a.lapses = map[Breach]time.Time{}
	for _, lapse := range append(a.census.lapses(), others...) {
		since, known := earlier[lapse]
		if !known {
			since = now
		}
		if now.Sub(since) >= patience {
			a.report(lapse)
			continue
		}
		a.lapses[lapse] = since
	}
}

func (c *census) lapses() (found []Breach) {
	for _, h := range c.hosts {
		if earmark := h.Spec.Earmark; earmark != nil && c.group(earmark.For) == nil {
			found = append(found, Breach{StaleEarmark, h.Name, "no Machine of " + earmark.For.Group + " waits"})
		}
		if slices.ContainsFunc(c.groups, func(g *group) bool { return c.freeFor(g, h) && c.sureRoom(g, h, 0) > 0 }) {
			found = append(found, idle(h))
		}
	}
	return found
}

// Interrupt starts the minute again, after a time with no manager.
func (a *Auditor) Interrupt() { a.lapses = nil }

// Restored forgets what the objects of a backup know nothing of.
func (a *Auditor) Restored(now time.Time, objects Objects) {
	a.Interrupt()
	clear(a.owed)
	a.Observe(now, objects)
}
