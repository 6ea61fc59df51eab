package byohost

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
	"github.com/fromzero-dev/fromzero/internal/version"
)

func (r *reconciler) report(ctx context.Context, s *claims.Step, sharded bool, failure error) error {
	before := s.Host.Status.State
	if err := write.Status(ctx, r.client, s.Host, func() {
		s.Host.Status.ShardedLease = sharded
		setStatus(s, failure)
	}); err != nil {
		return err
	}
	if s.HostState != before && s.HostState == infrav1.HostQuarantined {
		r.events.Eventf(s.Host, nil, corev1.EventTypeWarning, string(s.HostState), "Release", "%s", s.HostMessage)
	}
	return nil
}

// setStatus fills in the manager's share of a host's status.
func setStatus(s *claims.Step, failure error) {
	status := &s.Host.Status
	status.State = s.HostState
	available := infrav1.FalseCondition(infrav1.AvailableCondition, string(s.HostState), s.HostMessage)
	if lifecycle.Free(s.Host, s.HostState) {
		available = infrav1.TrueCondition(infrav1.AvailableCondition, string(s.HostState))
	}
	connected := infrav1.TrueCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatReason)
	if !s.Alive && s.Host.Asleep() {
		connected = infrav1.FalseCondition(infrav1.AgentConnectedCondition, string(infrav1.PoweredOff), "the manager has switched the host off")
	} else if !s.Alive {
		connected = infrav1.FalseCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatTimeoutReason, lifecycle.NoHeartbeat)
	}
	status.Conditions.Set(infrav1.Paused(s.HostPaused()))
	status.Conditions.Set(connected)
	status.Conditions.Set(available)
	if s.Duplicated {
		status.Conditions.Set(infrav1.FalseCondition(infrav1.AgentUniqueCondition, infrav1.DuplicateAgentReason, lifecycle.DuplicateAgents))
	} else {
		status.Conditions.Remove(infrav1.AgentUniqueCondition)
	}
	if skew := version.Skew(status.AgentVersion, version.String()); skew != "" {
		status.Conditions.Set(infrav1.FalseCondition(infrav1.AgentSupportedCondition, infrav1.VersionSkewReason, skew))
	} else {
		status.Conditions.Remove(infrav1.AgentSupportedCondition)
	}
	if s.State == lifecycle.LongUnreachable {
		status.Conditions.Set(infrav1.FalseCondition(infrav1.RecentlySeenCondition, infrav1.LongUnreachableReason,
			"the host does not count towards its pool's capacity until it is back"))
	} else {
		status.Conditions.Remove(infrav1.RecentlySeenCondition)
	}
	if failure != nil {
		status.Conditions.Set(infrav1.FalseCondition(infrav1.ReconciledCondition, clusterv1.InternalErrorReason, failure.Error()))
	} else {
		status.Conditions.Remove(infrav1.ReconciledCondition)
	}

	if s.Held() {
		status.MachineRef = &infrav1.Reference{
			APIVersion: infrav1.GroupVersion.String(), Kind: infrav1.ByoMachineKind,
			Namespace: s.ByoMachine.Namespace, Name: s.ByoMachine.Name, UID: s.ByoMachine.UID,
		}
	} else if s.Host.Spec.Claim == nil && !s.Host.HeldByEarlierProvider() {
		status.MachineRef = nil
	}
}
