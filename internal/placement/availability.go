package placement

import (
	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

// Free reports whether the host can be claimed now, by a machine that it fits.
func Free(host *infrav1.ByoHost) bool { return lifecycle.Free(host, lifecycle.HostStateOf(host)) }

// Off reports whether the manager has switched the host off, or is doing so.
func Off(host *infrav1.ByoHost) bool {
	return host.Asleep() && host.Spec.PowerState.Phase != infrav1.PoweringOn
}

// Returning reports whether the host is being released and will be free as soon as that ends.
func Returning(host *infrav1.ByoHost) bool { return UnavailableReason(host) == beingReleased }

// UnavailableReason words the host's state for a machine that cannot have it. It is zero for a free host. What
// a person has to undo is named before a missing heartbeat, which it usually explains.
func UnavailableReason(host *infrav1.ByoHost) Reason {
	switch state := lifecycle.HostStateOf(host); {
	case lifecycle.Free(host, state):
		return available
	case state == infrav1.HostQuarantined:
		return quarantined
	case state == infrav1.HostDegraded && !host.Spec.Cordoned:
		return degraded
	case state == infrav1.HostPreflightFailed, host.Releasing() && host.FailsPreflight():
		return failsPreflight
	case host.Spec.SetAside != nil && (host.Spec.Claim == nil || host.Releasing()):
		return setAside
	case state == infrav1.HostReleasing && (lifecycle.Alive(host) || host.Asleep()) && !host.Spec.Cordoned:
		return beingReleased
	case host.Spec.Claim != nil, state == infrav1.HostInUse:
		return claimed
	case !host.DeletionTimestamp.IsZero():
		return beingDeleted
	case host.Spec.Cordoned:
		return cordoned
	case host.Asleep():
		return cannotWake
	}
	return noHeartbeat
}
