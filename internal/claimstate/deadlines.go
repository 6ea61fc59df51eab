package claimstate

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

func (o *Observation) past(deadline time.Time) bool { return timing.Past(deadline, o.Now) }

// wakeDeadline allows for the host's turn to be switched on, as well as for its boot.
func (o *Observation) wakeDeadline() time.Time {
	start := timing.Latest(timing.Of(o.Host.Spec.Claim.ClaimedAt), o.Host.Spec.PowerState.Since.Time)
	return o.deadline(start, o.Timeouts.WakeLimit(o.Host)+o.Timeouts.Join)
}

// joinDeadline starts again when the host is given its credentials. Before that it limits the wait for its name.
func (o *Observation) joinDeadline() time.Time {
	claim := o.Host.Spec.Claim
	start := timing.Of(cmp.Or(claim.JoiningSince, claim.ClaimedAt))
	if record := o.Host.Spec.PowerState; record != nil {
		// A boot does not count. One follows the credentials too, if the host had lost its power just before the claim.
		start = timing.Latest(start, record.Since.Time)
	}
	if o.isFirstControlPlaneMachine() {
		return o.deadline(start, o.Timeouts.Join)
	}
	return o.deadline(o.resumed(start, o.WorkloadSince), o.Timeouts.Join)
}

func (o *Observation) gpuDeadline() time.Time {
	return o.deadline(o.resumed(o.Node.CreationTimestamp.Time, o.WorkloadSince), o.Timeouts.GPU)
}

// drainTimeout is 0 if the Machine sets none.
func (o *Observation) drainTimeout() time.Duration {
	if o.Machine == nil {
		return 0
	}
	return time.Duration(ptr.Deref(o.Machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
}

func (o *Observation) drainDeadline(limit time.Duration) time.Time {
	return o.deadline(o.resumed(o.ByoMachine.DeletionTimestamp.Time, o.WorkloadSince), limit)
}

// cleanupDeadline does not wait for the workload cluster, which the agent cleans without.
func (o *Observation) cleanupDeadline() time.Time {
	return o.deadline(o.Host.Spec.Claim.ReleasingSince.Time, o.Timeouts.Cleanup)
}

// releaseOverdue stays true through an outage, so that a quarantined host does not count as on its way back.
func (o *Observation) releaseOverdue() bool {
	// A stored quarantine may be from before the release, and be ended by it.
	hadItsTime := o.past(o.Host.Spec.Claim.ReleasingSince.Add(o.Timeouts.Cleanup))
	stands := hadItsTime || hoststate.Of(o.Host).State == infrav1.HostQuarantined
	quarantined := o.Host.Status.State == infrav1.HostQuarantined && stands && !hoststate.CleanOfClaim(o.Host)
	return quarantined || hoststate.ReleaseOverdue(o.Host) || o.past(o.cleanupDeadline()) || o.died()
}

// deadline gives a wait its whole time again after the manager was away or the claim was paused. How long that
// lasted is not recorded anywhere, and waiting longer is the safe error.
func (o *Observation) deadline(start time.Time, limit time.Duration) time.Time {
	return o.resumed(o.resumed(start, o.ManagerSince), o.unpausedAt()).Add(limit)
}

// resumed moves the start of a wait to the end of an outage, unless the claim is from after it.
func (o *Observation) resumed(start, outageEnd time.Time) time.Time {
	// The API keeps whole seconds.
	if outageEnd.After(start) && timing.Of(o.Host.Spec.Claim.ClaimedAt).Before(outageEnd.Truncate(time.Second)) {
		return outageEnd
	}
	return start
}

// unpausedAt also covers a move or a restore, after which the condition is written anew.
func (o *Observation) unpausedAt() time.Time {
	switch paused := o.Host.Status.Conditions.Get(infrav1.PausedCondition); {
	case o.claimantPaused():
		return o.Now
	case paused.IsFalse():
		return paused.LastTransitionTime.Time
	case paused.IsTrue() && o.HostPaused():
		return time.Time{} // Only the host is paused, and its machine need not wait for that.
	}
	return o.Now
}
