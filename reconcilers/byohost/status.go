package byohost

import (
	"cmp"
	"fmt"
	"time"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// setStatus fills in the manager's share of a host's status.
func (o Options) setStatus(s *scope) {
	host, status := s.host, &s.host.Status
	status.Conditions.Set(infrav1.Paused(s.paused(host)))
	status.Conditions.Set(o.connection(s.alive))

	switch {
	case host.HeldByEarlierProvider():
	case host.Spec.Claim == nil:
		status.MachineRef = nil
	case s.holds(host):
		status.MachineRef = &infrav1.Reference{
			APIVersion: infrav1.GroupVersion.String(), Kind: infrav1.ByoMachineKind,
			Namespace: s.byoMachine.Namespace, Name: s.byoMachine.Name, UID: s.byoMachine.UID,
		}
	}

	state, message := o.state(s)
	status.State = state
	if state == infrav1.HostReady {
		status.Conditions.Set(infrav1.TrueCondition(infrav1.AvailableCondition, string(state)))
	} else {
		status.Conditions.Set(infrav1.FalseCondition(infrav1.AvailableCondition, string(state), message))
	}
}

func (o Options) connection(alive bool) infrav1.Condition {
	if alive {
		return infrav1.TrueCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatReason)
	}
	return infrav1.FalseCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatTimeoutReason, o.silence())
}

func (o Options) silence() string {
	return fmt.Sprintf("no heartbeat in the last %s; check that byoh-hostagent runs on the host", o.HeartbeatTimeout)
}

func (o Options) state(s *scope) (infrav1.HostState, string) {
	host, claim := s.host, s.host.Spec.Claim
	switch {
	case host.Releasing() && host.ClaimPhase() != infrav1.ClaimReleased && o.cleanupTimeLeft(host) <= 0,
		claim == nil && !placement.Clean(host):
		return infrav1.HostQuarantined, "the agent has not reported the host clean; it returns to the pool when the agent does, " +
			"so check that it runs and read the condition " + infrav1.NodeBootstrapSucceededCondition
	case host.Releasing():
		return infrav1.HostReleasing, "waiting for " + cmp.Or(s.waitsFor, "the agent to clean the host and the Machine to go")
	case host.HeldByEarlierProvider():
		return infrav1.HostInUse, "claimed by another BYOH provider, through the label " + infrav1.AttachedByoMachineLabel
	case !s.alive:
		return infrav1.HostUnreachable, o.silence()
	case claim != nil && claim.Joined:
		return infrav1.HostInUse, "claimed by Machine " + claim.Machine
	case claim != nil:
		return infrav1.HostJoining, "claimed by Machine " + claim.Machine
	case host.Spec.SetAside != nil:
		return infrav1.HostSetAside, host.Spec.SetAside.Message + "; to try the host again now, remove spec.setAside"
	case host.Spec.Cordoned:
		return infrav1.HostCordoned, "spec.cordoned is set"
	}
	return infrav1.HostReady, ""
}

func (o Options) cleanupTimeLeft(host *infrav1.ByoHost) time.Duration {
	return time.Until(host.Spec.Claim.ReleasingSince.Add(o.CleanupTimeout))
}

// nextChange is how long until the host's state changes with no event to say so, or 0 if it will not.
func (o Options) nextChange(host *infrav1.ByoHost) time.Duration {
	switch aside := host.Spec.SetAside; {
	case host.Status.State == infrav1.HostReleasing && host.ClaimPhase() != infrav1.ClaimReleased:
		return max(o.cleanupTimeLeft(host), time.Millisecond)
	case aside != nil && aside.Until != nil:
		return max(time.Until(aside.Until.Time), time.Millisecond)
	}
	return 0
}
