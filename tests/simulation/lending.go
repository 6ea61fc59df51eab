package simulation

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/tests/census"
	"github.com/fromzero-dev/fromzero/tests/simulation/memapi"
)

// These check who gets which host. They go by the stored objects, as the manager must.

// GaveWay counts the Machines whose hosts were taken back.
const GaveWay = "Machines that gave way"

const (
	auditInterval = 10 * time.Second
	// releaseTime is ample for a sound host to be cleaned, freed and claimed.
	releaseTime = 30 * time.Second
	// maxLag is how long the kept max may take to follow the supply.
	maxLag = 2 * time.Second
)

// lending is what the checks remember.
type lending struct {
	auditor *census.Auditor
	// faultless is true if nothing excuses a team's wait within its reservation.
	faultless bool
	// owedSince is when the owner last held all of its reservation.
	owedSince time.Time
	// supply is the most hosts that batch could have, and supplyFellAt is when that last fell.
	supply       int
	supplyFellAt time.Time
}

func (w *World) startAudit(options Options) {
	report := func(b census.Breach) { w.fail(b.Host, "%s: %s", b.Rule, b.Detail) }
	w.lending = lending{auditor: census.NewAuditor(2*cacheLag, report), faultless: options.Faultless}
	w.clock.Repeat(func() time.Duration { return auditInterval }, func() {
		if w.manager != nil {
			w.auditor.Tick(w.clock.Now(), w.staleNotices()...)
			w.checkReservation()
		}
	})
}

func (w *World) stored() census.Objects {
	return census.Objects{
		Hosts:       memapi.All[*infrav1.ByoHost](w.api.Objects),
		ByoMachines: memapi.All[*infrav1.ByoMachine](w.api.Objects),
		Machines:    memapi.All[*clusterv1.Machine](w.api.Objects),
		Quotas:      memapi.All[*infrav1.ByoHostQuota](w.api.Objects),
	}
}

// audit sees each write but a heartbeat.
func (w *World) audit(change memapi.Change) {
	switch change.Object().(type) {
	case *infrav1.ByoHost, *infrav1.ByoMachine, *clusterv1.Machine:
	default:
		return
	}
	objects := w.stored()
	w.auditor.Observe(w.clock.Now(), objects)
	w.followSupply(objects)

	before, _ := change.Before.(*clusterv1.Machine)
	after, _ := change.After.(*clusterv1.Machine)
	switch {
	case before == nil || after == nil || !givesWay(after):
	case !givesWay(before):
		w.counts[GaveWay]++
		w.note(everyone, "Machine %s gives way", after.Name)
		w.auditor.Evicted(w.clock.Now(), after)
		w.checkNoticeEnded(after)
	case before.DeletionTimestamp == nil && after.DeletionTimestamp != nil && !w.lostItsNode(after):
		w.checkShrunk(w.team(after.Namespace), objects)
	}
}

func (w *World) auditRestore() {
	w.auditor.Restored(w.clock.Now(), w.stored())
	w.followSupply(w.stored())
}

func givesWay(machine *clusterv1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, infrav1.GivingWayAnnotation)
}

// lostItsNode is true of a Machine that a restore has brought back. Its health check may delete it before the manager has
// had a turn, and its replacement then waits for a host.
func (w *World) lostItsNode(machine *clusterv1.Machine) bool {
	return machine.Spec.ProviderID != "" && w.team(machine.Namespace).node(infrav1.HostNameIn(machine.Spec.ProviderID)) == nil
}

// checkMachineDeletion is called as the manager deletes a Machine.
func (w *World) checkMachineDeletion(machine *clusterv1.Machine) {
	if !w.team(machine.Namespace).interruptible() {
		w.fail(everyone, "%s: %s", census.NotInterruptible, machine.Name)
	}
}

// openToBatch counts the hosts that batch might get with nobody giving way.
func (w *World) openToBatch(objects census.Objects) (open int) {
	for _, host := range objects.Hosts {
		if host.Labels[poolLabel] != w.team(batchTeam).pool || host.Spec.Earmark != nil {
			continue
		}
		if is := hoststate.Of(host); is.Free || is.Returning {
			open++
		}
	}
	return open
}

func (w *World) followSupply(objects census.Objects) {
	supply := w.openToBatch(objects)
	for _, machine := range objects.ByoMachines {
		if claim := machine.Spec.Claim; claim != nil && machine.Namespace == batchTeam {
			if host := w.host(claim.Host.Name).record(); !host.HoldsClaim(claim.ID) || host.Spec.Earmark == nil {
				supply++
			}
		}
	}
	if supply < w.supply {
		w.supplyFellAt = w.clock.Now()
	}
	w.supply = supply
}

// checkGrowth is called as the autoscaler raises a group's replicas.
func (w *World) checkGrowth(t *team, replicas int) {
	current := w.manager != nil && w.clock.Since(w.manager.since) > maxLag && w.clock.Since(w.supplyFellAt) > maxLag
	if current && replicas > w.supply {
		w.fail(everyone, "%s grows to %d replicas, and could have at most %d hosts", t.name, replicas, w.supply)
	}
}

// checkShrunk is called as a Machine that gives way is deleted. Neither Cluster API nor the autoscaler may replace it.
// The group may have yet to shrink for another that is only marked, as in a backup from between those two writes.
func (w *World) checkShrunk(t *team, objects census.Objects) {
	room := w.openToBatch(objects)
	for _, machine := range objects.Machines {
		gone := givesWay(machine) && machine.DeletionTimestamp != nil
		if machine.Namespace == t.name && !gone {
			room++
		}
	}
	if replicas := int(*t.set().Spec.Replicas); max(replicas, t.keptMax()) > room {
		w.fail(everyone, "%s can grow back: it has %d replicas, a max of %d, and room for %d", t.name, replicas, t.keptMax(), room)
	}
}

// checkReservation holds the owner's wait to the notice and a release.
func (w *World) checkReservation() {
	if !w.faultless {
		return
	}
	held, waitingSince := 0, w.clock.Now()
	for _, machine := range memapi.All[*infrav1.ByoMachine](w.api.Objects) {
		switch {
		case machine.Namespace != ownerTeam:
		case machine.Spec.ProviderID != "":
			held++
		case machine.CreationTimestamp.Time.Before(waitingSince):
			waitingSince = machine.CreationTimestamp.Time
		}
	}
	if held >= reserved {
		w.owedSince = w.clock.Now()
	}
	if waited := min(w.clock.Since(waitingSince), w.clock.Since(w.owedSince)); waited > notice+releaseTime {
		w.fail(everyone, "%s has waited %s within its reservation", ownerTeam, waited.Round(time.Second))
	}
}
