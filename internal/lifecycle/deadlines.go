package lifecycle

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Timeouts are the manager's settings.
type Timeouts struct {
	Join, GPU, Cleanup time.Duration
	// Settle is how long a Node is Ready before its figures are believed.
	Settle time.Duration
	// Absence is how long an unreachable host still counts towards its pool's capacity.
	Absence time.Duration
	// Shutdown is how long a host has before its power is cut, Wake how long it has to send a heartbeat once it is
	// switched on, and MinOn how long it then stays on.
	Shutdown, Wake, MinOn time.Duration
	// Heartbeat is how long one keeps a host alive.
	Heartbeat time.Duration
}

func (o *Observation) past(deadline time.Time) bool {
	return !deadline.IsZero() && !o.Now.Before(deadline)
}

// joinDeadline starts again when the host is given its credentials. Before that it limits the wait for its name.
func (o *Observation) joinDeadline() time.Time {
	claim := o.Host.Spec.Claim
	start := cmp.Or(claim.JoiningSince, claim.ClaimedAt, &metav1.Time{}).Time
	if o.foundsCluster() {
		return o.deadline(start, o.Timeouts.Join)
	}
	return o.deadline(o.resumed(start, o.WorkloadSince), o.Timeouts.Join)
}

func (o *Observation) gpuDeadline() time.Time {
	return o.deadline(o.resumed(o.Node.CreationTimestamp.Time, o.WorkloadSince), o.Timeouts.GPU)
}

// drainDeadline is zero if the Machine sets no timeout.
func (o *Observation) drainDeadline() time.Time {
	seconds := ptr.Deref(o.Machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)
	if seconds == 0 {
		return time.Time{}
	}
	return o.deadline(o.resumed(o.ByoMachine.DeletionTimestamp.Time, o.WorkloadSince), time.Duration(seconds)*time.Second)
}

// cleanupDeadline does not wait for the workload cluster, which the agent cleans without.
func (o *Observation) cleanupDeadline() time.Time {
	return o.deadline(o.Host.Spec.Claim.ReleasingSince.Time, o.Timeouts.Cleanup)
}

// cleanupOverdue stays true through an outage, so that a quarantined host does not count as on its way back.
func (o *Observation) cleanupOverdue() bool {
	return !o.cleaned() && (o.Host.Status.State == infrav1.HostQuarantined || o.past(o.cleanupDeadline()))
}

// setAsideDeadline runs through outages, since nothing is awaited of anyone. It is zero if a person set no end.
func (o *Observation) setAsideDeadline() time.Time {
	if aside := o.Host.Spec.SetAside; aside != nil && aside.Until != nil {
		return aside.Until.Time
	}
	return time.Time{}
}

// absenceDeadline is zero until the host's status says that it is unreachable.
func (o *Observation) absenceDeadline() time.Time {
	if connected := o.Host.Status.Conditions.Get(infrav1.AgentConnectedCondition); connected.Status == metav1.ConditionFalse {
		return connected.LastTransitionTime.Add(o.Timeouts.Absence)
	}
	return time.Time{}
}

// deadline gives a wait its whole time again after the manager was away or the claim was paused. How long that
// lasted is not recorded anywhere, and waiting longer is the safe error.
func (o *Observation) deadline(start time.Time, limit time.Duration) time.Time {
	return o.resumed(o.resumed(start, o.ManagerSince), o.unpausedAt()).Add(limit)
}

// resumed moves the start of a wait to the end of an outage, unless the claim is from after it.
func (o *Observation) resumed(start, outageEnd time.Time) time.Time {
	claim := o.Host.Spec.Claim
	// The API keeps whole seconds.
	if outageEnd.After(start) && (claim == nil || timeOf(claim.ClaimedAt).Before(outageEnd.Truncate(time.Second))) {
		return outageEnd
	}
	return start
}

// unpausedAt also covers a move or a restore, after which the condition is written anew.
func (o *Observation) unpausedAt() time.Time {
	switch paused := o.Host.Status.Conditions.Get(infrav1.PausedCondition); {
	case o.claimantPaused():
		return o.Now
	case paused.Status == metav1.ConditionFalse:
		return paused.LastTransitionTime.Time
	case paused.IsTrue() && o.HostPaused():
		return time.Time{} // Only the host is paused, and its machine need not wait for that.
	}
	return o.Now
}
