package claimstate

import (
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// Interruptible reports whether a machine may lose its host to another. No template makes a control plane's so.
func Interruptible(byoMachine *infrav1.ByoMachine, machine *clusterv1.Machine) bool {
	_, controlPlane := machine.Labels[clusterv1.MachineControlPlaneLabel]
	return byoMachine.Spec.Interruptible && !controlPlane
}

// mustGiveWay is true from the earmark until the machine is deleted with no drain to wait for. The claim and the
// machine must both say that it is interruptible, since whoever owns a host can write its side.
func (o *Observation) mustGiveWay() bool {
	if !o.ByoMachine.Spec.Interruptible || o.Machine == nil || o.Cluster == nil || o.otherClaimsNodeRuns() {
		return false
	}
	if o.MarkedToGiveWay() {
		return !o.deleted()
	}
	return o.Host.Spec.Earmark != nil && hoststate.Of(o.Host).Reclaimable
}

// KeepsNode reports whether the machine has a Node that is to stay. After a restore, a claim in any state may have one.
func (o *Observation) KeepsNode() bool {
	return o.Host != nil && o.OwnNode() && !o.Host.Releasing() && !o.mustGiveWay() && !o.deleted()
}

// MarkedToGiveWay reports whether the Machine's removal has begun. From then on it is not called off.
func (o *Observation) MarkedToGiveWay() bool {
	_, marked := o.Machine.Annotations[infrav1.GivingWayAnnotation]
	return marked
}

// NoticeEnds returns when the pods' time is up. They get all of it again after an outage, since they may not have heard.
func (o *Observation) NoticeEnds() time.Time {
	earmark := o.Host.Spec.Earmark
	return o.deadline(earmark.Since.Time, time.Duration(earmark.NoticeSeconds)*time.Second)
}

func (o *Observation) giveWay() Decision {
	d := Decision{State: GivingWay, Action: GiveWay, Reason: infrav1.GivingWayReason, Message: "its host is being taken back"}
	mayRunPods := o.OwnNode() || o.Workload == Unreachable && o.Host.WasGivenJoinSecret()
	if o.MarkedToGiveWay() || !mayRunPods || o.past(o.NoticeEnds()) {
		return d
	}
	d.Action, d.Deadline = NoAction, o.NoticeEnds()
	d.Message = fmt.Sprintf("its host is taken back at %s, for a Machine that is not interruptible", d.Deadline.UTC().Format(time.RFC3339))
	// A cluster that does not answer delays nothing.
	if o.OwnNode() {
		d.Action = GiveNotice
	}
	return d
}
