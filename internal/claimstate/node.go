package claimstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// A Node has its host's name under every claim, so the name does not say whose it is. Its provider ID names the host,
// and its label the claim.

// OwnNode reports whether there is a Node that this host registered under this claim, as far as can be told.
func (o *Observation) OwnNode() bool {
	return o.nodeOfHost() && (o.nodeNamesClaim() || o.nodeClaimID() == "" && !o.Host.UnderOtherClaim())
}

func (o *Observation) nodeOfHost() bool {
	return o.Node != nil && infrav1.IsProviderIDOf(o.Node.Spec.ProviderID, o.Host.Name) && !o.NodeOfOtherMachine
}

func (o *Observation) nodeClaimID() string { return o.Node.Labels[infrav1.ClaimLabel] }

func (o *Observation) nodeNamesClaim() bool {
	return o.nodeOfHost() && o.Host.HoldsClaim(o.nodeClaimID())
}

func (o *Observation) nodeDeleted() bool { return !o.Node.DeletionTimestamp.IsZero() }

// registered reports whether the join that is under way has made a Node.
func (o *Observation) registered() bool { return o.OwnNode() && !o.nodeDeleted() && !o.leftoverNode() }

// leftoverNode is true for the Node of an earlier claim, or of a try that the agent has undone.
func (o *Observation) leftoverNode() bool {
	if !o.nodeOfHost() || o.nodeDeleted() {
		return false
	}
	ofEarlierClaim := !o.OwnNode() || !o.nodeNamesClaim() && !o.Host.WasGivenJoinSecret()
	return ofEarlierClaim || o.UsesKubeadm() && o.agentCondition().Reason == infrav1.JoinFailedReason
}

// otherClaimsNodeRuns reports whether the host is a Node of this claim's cluster under another claim.
func (o *Observation) otherClaimsNodeRuns() bool {
	if o.Host.UnderOtherClaim() && o.Host.Status.Progress.Cluster == o.Host.Spec.Claim.ClusterKey() {
		return true
	}
	return o.nodeOfHost() && !o.OwnNode() && !o.nodeDeleted() && readyCondition(o.Node) != nil
}

// confirmedClean reports whether the host itself has lately said that it is no Node.
func (o *Observation) confirmedClean() bool {
	return o.Heartbeat.Within(o.Timeouts.Heartbeat, o.Now) && !o.Heartbeat.Occupied
}

// readyCondition is nil unless the Node is Ready.
func readyCondition(node *corev1.Node) *corev1.NodeCondition {
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if i < 0 {
		return nil
	}
	return &node.Status.Conditions[i]
}
