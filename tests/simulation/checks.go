package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
	"github.com/fromzero-dev/fromzero/internal/timing"
	"github.com/fromzero-dev/fromzero/tests/simulation/memapi"
)

// These run within the step that they judge. They go by the hosts as they really are, which no restore changes.

const writes = "writes other than heartbeats"

// SetAside counts the writes to hosts that are set aside, unless a person has lately cut their join short.
const SetAside = "writes to hosts that are set aside"

// witness sees each write but a heartbeat. A Node may be stopped once its machine has been deleted, or if its
// join was given up before it registered.
func (w *World) witness(change memapi.Change) {
	switch object := change.Object().(type) {
	case *infrav1.ByoMachine:
		if claim := object.Spec.Claim; claim != nil && object.DeletionTimestamp != nil {
			w.ended[claim.ID] = true
		}
	case *infrav1.ByoHost:
		w.noteRecord(change)
		if object.Spec.SetAside != nil && w.clock.Since(w.host(object.Name).joinCutAt) > 2*longestFault {
			w.counts[SetAside]++
		}
		if n := w.host(object.Name).node; object.Releasing() && (n == nil || !object.HoldsClaim(n.claimID)) {
			w.ended[object.Spec.Claim.ID] = true
		}
	}
	w.counts[writes]++
}

// checkHarm is called as the product does something to a host that no Node survives.
func (w *World) checkHarm(h *host, harm string) {
	if h.node == nil {
		return
	}
	if !w.ended[h.node.claimID] {
		w.fail(h.Name, "a running Node of %s was %s, although its claim %.4s has not ended", h.node.team.name, harm, h.node.claimID)
	}
}

// checkNodeDeletion is called as the manager deletes a Node object.
func (w *World) checkNodeDeletion(t *team, node *corev1.Node) {
	if h := w.host(node.Name); h.node != nil && h.node.team == t {
		w.checkHarm(h, "deleted")
	}
}

// checkCordon is called as the product changes a host's power.
func (w *World) checkCordon(h *host, how string) {
	record := h.record()
	_, requested := record.Annotations[infrav1.WakeAnnotation]
	ordered := powerstate.Known(record).Cause.Ordered()
	if record.Spec.Cordoned && !record.Spec.Power.KeepOn && !requested && !ordered {
		w.fail(h.Name, "a cordoned host was %s", how)
	}
}

// checkInrush is called as the product switches a host on.
func (w *World) checkInrush(h *host) {
	if gap := w.clock.Since(w.poweredOnAt); gap < timing.Defaults().PowerOnInterval/2 {
		w.fail(h.Name, "the host was switched on %s after another", gap)
	}
	w.poweredOnAt = w.clock.Now()
}

func (w *World) checkCut(h *host) {
	w.checkPowerOff(h, "cut off")
	if h.agent != nil && w.clock.Since(h.heardAt) < timing.Defaults().Heartbeat {
		w.fail(h.Name, "the power was cut while the agent answered")
	}
	// Nothing tells the manager that a person has restarted a host which hung.
	if h.boot.Running() && h.agent == nil && !h.hung && h.switchedOnByBMC {
		w.fail(h.Name, "the power was cut during a sound boot or shutdown")
	}
}

// checkPowerOff is called as the product switches a host off.
func (w *World) checkPowerOff(h *host, how string) {
	h.note("is one of the hosts %s", how)
	w.counts["hosts "+how]++
	w.checkCordon(h, how)
	w.checkHarm(h, how)
	ordered := powerstate.Known(h.record()).Cause.Ordered()
	if !ordered && h.agent != nil && h.agent.connected && w.clock.Since(h.bootedAt) < timing.Defaults().MinOn {
		w.fail(h.Name, "the host was %s on an order for an earlier boot", how)
	}
}

// checkRecovery ends a history. With no more faults, every host must come to rest, and then serve again.
func (w *World) checkRecovery() {
	w.note(everyone, "there are no more faults")
	w.wait(longestFault)
	for _, h := range w.hosts {
		h.hangsInNextBoot, h.hangsInNextShutdown = false, false
		endRepair(w, h)
		wakeForgottenNode(h)
	}
	for _, t := range w.teams {
		t.scale(0)
	}
	// Two tries at a host that is dead take the longest.
	w.wait(4 * time.Hour)
	for range 4 {
		if slices.ContainsFunc(w.hosts, func(h *host) bool { return hoststate.Unhealthy(h.record()) || h.sickness != sound }) {
			w.wait(3 * time.Hour)
		}
	}
	w.checkAtRest()

	w.note(everyone, "every host is asked for")
	for _, t := range w.teams {
		t.scale(t.share)
	}
	w.wait(longestBoot + 10*time.Minute)
	for _, h := range w.hosts {
		record := h.record()
		if h.node == nil || !record.HoldsClaim(h.node.claimID) || record.Status.State != infrav1.HostInUse {
			w.fail(h.Name, "the host does not serve again: %s", hoststate.Message(record))
		}
	}
}

func (w *World) checkAtRest() {
	on := 0
	for _, h := range w.hosts {
		record := h.record()
		if !hoststate.Of(record).Free || h.node != nil {
			w.fail(h.Name, "the host has not returned to the pool: %s", hoststate.Message(record))
		}
		if record.Spec.Earmark != nil {
			w.fail(h.Name, "an idle host is earmarked")
		}
		if h.boot.Running() == record.Asleep() {
			w.fail(h.Name, "the host's power is not as recorded")
		}
		if h.boot.Running() {
			on++
		}
	}
	if on != shapes*warmSpares {
		w.fail(everyone, "%d idle hosts are on, and the policy keeps %d", on, shapes*warmSpares)
	}
	for _, machine := range memapi.All[*infrav1.ByoMachine](w.api.Objects) {
		w.fail(everyone, "ByoMachine %s has not gone: %s", machine.Name, machine.Status.Conditions.Get(infrav1.ReadyCondition).Message)
	}
	before := w.counts[writes]
	w.wait(time.Hour)
	if made := w.counts[writes] - before; made > 0 {
		w.fail(everyone, "an idle fleet made %d %s in an hour", made, writes)
	}
}
