package simulation

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/tests/simulation/memapi"
)

// The operator's counts.
const (
	// Alerts are the times that a host or a machine was found to need a person.
	Alerts = "alerts"
	// NewerNodes are those that a restore had forgotten, and that ran on until the operator came.
	NewerNodes = "Nodes newer than a backup"
)

// answerAlerts is the operator, who does what conditions advise and nothing more. So whatever is wrong and not
// reported stays wrong, and fails the check of recovery.
func (w *World) answerAlerts() {
	if w.manager == nil {
		return
	}
	for _, machine := range memapi.All[*infrav1.ByoMachine](w.api.Objects) {
		if stuck := machine.Status.Conditions.Get(infrav1.ClaimProgressingCondition); stuck.IsFalse() {
			w.counts[Alerts]++
			if stuck.Reason == infrav1.HostLostReason {
				w.deleteMachine(client.ObjectKeyFromObject(machine))
			}
		}
	}
	for _, h := range w.hosts {
		if len(hoststate.Problems(h.record())) > 0 {
			w.counts[Alerts]++
			w.attendTo(h)
		}
	}
}

func (w *World) attendTo(h *host) {
	record := h.record()
	switch control := record.Status.Conditions.Get(infrav1.PowerControllableCondition); {
	case !h.boot.Running():
		h.note("the operator switches it on")
		h.switchOn()
	case h.sickness != sound && !record.Claimed(), h.sickness == freezes:
		h.mend()
	case h.hung:
		reboot(w, h)
	case control.Reason == infrav1.WrongMachineReason && !record.Claimed() && !record.UnderOtherClaim():
		h.note("the operator orders a new trial")
		order := infrav1.PowerOrder{Cycle: true, BootID: record.Status.HostInfo.BootID, GivenAt: metav1.NewTime(w.clock.Now())}
		edit(w, record, func(host *infrav1.ByoHost) { host.Spec.PowerOrder = &order })
	case record.UnderOtherClaim():
		order := infrav1.CleanupOrder{ClaimID: record.Status.Progress.ClaimID, BootID: record.Status.HostInfo.BootID}
		h.note("the operator has it cleaned of claim %.4s", order.ClaimID)
		w.counts[NewerNodes]++
		w.ended[order.ClaimID] = true
		edit(w, record, func(host *infrav1.ByoHost) { host.Spec.Cleanup = &order })
	case hoststate.NoLongerNode(record):
		w.deleteMachine(client.ObjectKey{Namespace: record.Spec.Claim.Namespace, Name: record.Spec.Claim.Machine})
	case record.Status.Conditions.Get(infrav1.ClaimProgressingCondition).Reason == infrav1.ClaimantMissingReason &&
		record.Spec.Claim != nil:
		h.note("the operator releases it")
		w.ended[record.Spec.Claim.ID] = true
		edit(w, record, func(host *infrav1.ByoHost) { host.BeginRelease(w.clock.Now()) })
	}
}

// wakeForgottenNode answers a finding of kubectl fromzero restore, which reads each cluster's Nodes. A host that is off
// cannot say that it is one, so no condition does.
func wakeForgottenNode(h *host) {
	if h.node != nil && !h.boot.Running() && !h.record().Claimed() {
		h.note("the operator switches it on, for a Node that has no claim")
		h.switchOn()
	}
}

func (w *World) deleteMachine(key client.ObjectKey) {
	if machine := memapi.Find[*clusterv1.Machine](w.api.Objects, key); machine != nil {
		w.must(w.api.Delete(w.ctx, machine))
	}
}
