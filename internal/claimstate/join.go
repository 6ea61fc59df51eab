package claimstate

import (
	"time"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

// heartbeatRetry is for a step that waits for a heartbeat, which wakes no reconciler.
const heartbeatRetry = time.Second

// join takes a host from its claim to its Node.
func (o *Observation) join() Decision {
	phase := o.Host.ClaimPhase()
	switch {
	case o.Host.UnderOtherClaim():
		// The release names this claim, so it leaves the other's Node alone.
		return Decision{State: Joining, Action: Release}
	case o.Workload == Unreachable && (!o.isFirstControlPlaneMachine() || phase == infrav1.ClaimJoined):
		return o.await(o.joinDeadline(), joining(NoAction, infrav1.ClusterUnreachableReason, o.joinAwaitsCluster()))
	case o.registered() && phase == infrav1.ClaimJoined:
		return joining(FinishJoin, "", "")
	case o.registered():
		// Pods may already run on the Node, so the host is not given up on, whatever its agent says. A kubelet that was
		// enabled starts at the next boot, even if the join has failed.
		return o.await(o.joinDeadline(), joining(NoAction, infrav1.WaitingForNodeReason, o.awaitingHost("to finish joining")))
	case phase == infrav1.ClaimFailed:
		return giveUp(o.failureReason(), o.agentCondition().Message)
	case o.Host.LostCapacity() != nil && phase != infrav1.ClaimJoined:
		// The agent does not join a host that has lost hardware. One that has a Node already may be running pods.
		return joining(Release, string(infrav1.HostDegraded), hoststate.LostHardware(o.Host))
	case hoststate.Unhealthy(o.Host) && phase != infrav1.ClaimJoined:
		// A check that failed as the claim was made. The agent does not join such a host either.
		return joining(Release, string(infrav1.HostUnhealthy), hoststate.WhyUnhealthy(o.Host))
	case o.Host.Asleep() && !o.nodeNamesClaim():
		return o.wake()
	case o.Node != nil || o.NodeOfOtherMachine:
		return o.joinBesideNode()
	case !o.Host.WasGivenJoinSecret():
		// What can hold this up, such as a missing installer, is no fault of the host's, and would hold up any other.
		return o.await(o.joinDeadline(), joining(OfferCredentials, infrav1.WaitingForNodeReason, o.awaitingNode()))
	case o.past(o.joinDeadline()):
		return giveUp(infrav1.JoinTimeoutReason, o.joinOverdue())
	}
	return o.await(o.joinDeadline(), joining(OfferCredentials, infrav1.WaitingForNodeReason, o.awaitingNode()))
}

// wake leaves the timing of a boot to the power reconciler, which says when the host cannot be woken. That keeps
// the host out of its pool for just as long as it is so, and it need not be set aside.
func (o *Observation) wake() Decision {
	switch {
	case hoststate.CannotWake(o.Host):
		return joining(Release, infrav1.CannotWakeReason, hoststate.WhyItCannotWake(o.Host))
	case o.Host.Spec.Cordoned && !o.Host.Booting():
		return joining(Release, infrav1.CannotWakeReason, "the host is cordoned, and so is not switched on")
	case hoststate.Paused(o.Host) && o.past(o.wakeDeadline()):
		return giveUp(infrav1.CannotWakeReason, "the host is paused, and so is not switched on")
	}
	message := "waiting for host " + o.Host.Name + " to be switched on"
	return o.await(o.wakeDeadline(), Decision{State: Waking, Reason: infrav1.WaitingForNodeReason, Message: message})
}

// joinBesideNode is for a cluster in which an earlier Node, or a stranger's, has the host's name.
func (o *Observation) joinBesideNode() Decision {
	leftover := o.leftoverNode()
	switch {
	case leftover && o.confirmedClean():
		// Kubelet would take such a Node over with its old labels and taints, and kubeadm would refuse to.
		return joining(DeleteNode, infrav1.NodeNameTakenReason, o.nameTaken())
	case o.nodeNamesClaim() && !o.nodeDeleted():
		// The record says that this try has failed. Until the host bears that out, the Node may be from a later one.
	case o.past(o.joinDeadline()):
		return giveUp(infrav1.NodeNameTakenReason, o.nameTaken())
	}
	d := o.await(o.joinDeadline(), joining(NoAction, infrav1.NodeNameTakenReason, o.nameTaken()))
	if leftover {
		d.Deadline = timing.Soonest(d.Deadline, o.Now.Add(heartbeatRetry))
	}
	return d
}

func joining(action Action, reason, message string) Decision {
	return Decision{State: Joining, Action: action, Reason: reason, Message: message}
}

func giveUp(reason, message string) Decision { return joining(SetHostAside, reason, message) }

// run looks after a host that has joined. A cluster that is out of reach makes the machine no less ready.
func (o *Observation) run() Decision {
	running := Decision{State: Running, Action: ReconcileNode, Reason: infrav1.ReadyReason}
	switch {
	case o.Host.UnderOtherClaim() || hoststate.NoLongerNode(o.Host):
		return lost(infrav1.HostLostReason, o.hostDisagrees())
	case !o.awaitsGPUs():
		return running
	case len(o.lackingDevices()) == 0:
		return Decision{State: Running, Action: ConfirmGPUs}
	case o.FlaggedByClaim():
		return running // The autoscaler removes the Node as unneeded, and its group then passes the host over.
	case o.past(o.gpuDeadline()):
		return Decision{State: Running, Action: FlagGPUs, Reason: infrav1.GPUsNotOfferedReason, Message: o.gpusNotOffered()}
	}
	return o.await(o.gpuDeadline(), running)
}
