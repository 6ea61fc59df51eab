package hostagent

import (
	"cmp"
	"errors"
	"strings"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
)

// hostState is what the host itself shows of its claim.
type hostState struct {
	record *journal.Journal
	// unreadable is why there is no record although there is a journal.
	unreadable error
	// member says that the host has a Node's credentials.
	member bool
	// failure is how the agent's last pass ended.
	failure error
	tries   tries
}

// describe depends on the host's disk and the ByoHost's spec, and on no condition, so it cannot oscillate.
func (s hostState) describe(host *infrav1.ByoHost) (infrav1.ClaimProgress, infrav1.Condition) {
	claim, id := host.Spec.Claim, host.Status.Progress.ClaimID
	// The manager may end the claim of a host that it takes for off without a word from it, so none is begun.
	if host.Asleep() && !host.Offered() {
		claim = nil
	}
	if claim != nil {
		id = claim.ID
	}
	leaving := claim == nil || host.Releasing()
	switch {
	case s.unreadable != nil:
		return at(cmp.Or(id, "unknown"), infrav1.ClaimReleasing, infrav1.CleanupFailedReason, s.unreadable.Error())
	case s.record != nil && s.record.Phase == infrav1.ClaimJoined:
		return joined(s.record.ClaimID, s.record.Skipped)
	case s.record != nil && (leaving || s.record.ClaimID != id || s.record.Phase == infrav1.ClaimReleasing):
		return s.describeRelease()
	case claim != nil && claim.Joined && s.member:
		return joined(id, nil) // It is about to be adopted.
	case id == "":
		return at("", "", infrav1.WaitingForMachineRefReason, "")
	case leaving:
		return at(id, infrav1.ClaimReleased, infrav1.NodeAbsentReason, "")
	}
	return s.describeJoin(host)
}

func (s hostState) describeRelease() (infrav1.ClaimProgress, infrav1.Condition) {
	if s.failure == nil {
		return at(s.record.ClaimID, infrav1.ClaimReleasing, infrav1.NodeAbsentReason, "the agent is cleaning the host")
	}
	return at(s.record.ClaimID, infrav1.ClaimReleasing, infrav1.CleanupFailedReason, s.failure.Error())
}

func (s hostState) describeJoin(host *infrav1.ByoHost) (infrav1.ClaimProgress, infrav1.Condition) {
	id := host.Spec.Claim.ID
	switch {
	case errors.As(s.failure, new(unreadSecretError)):
		return at(id, infrav1.ClaimJoining, infrav1.BootstrapDataUnavailableReason, s.failure.Error())
	case s.failure != nil && s.tries.exhausted(id):
		return at(id, infrav1.ClaimFailed, infrav1.JoinFailedReason, s.failure.Error())
	case s.failure != nil:
		return at(id, infrav1.ClaimJoining, infrav1.JoinFailedReason, s.failure.Error())
	case host.Spec.BootstrapSecret == nil:
		return at(id, infrav1.ClaimJoining, infrav1.BootstrapDataUnavailableReason, "waiting for the manager to write the join Secret")
	}
	return at(id, infrav1.ClaimJoining, infrav1.JoiningReason, "the agent is installing and joining")
}

func joined(claimID string, skipped []string) (infrav1.ClaimProgress, infrav1.Condition) {
	condition := infrav1.TrueCondition(infrav1.NodeBootstrapSucceededCondition, infrav1.KubeletStartedReason)
	if len(skipped) > 0 {
		condition.Message = "these directives of the bootstrap data were not run: " + strings.Join(skipped, ", ")
	}
	return infrav1.ClaimProgress{ClaimID: claimID, Phase: infrav1.ClaimJoined}, condition
}

// at describes a host whose kubelet is not running for a claim.
func at(claimID string, phase infrav1.ClaimPhase, reason, message string) (infrav1.ClaimProgress, infrav1.Condition) {
	return infrav1.ClaimProgress{ClaimID: claimID, Phase: phase}, infrav1.FalseCondition(infrav1.NodeBootstrapSucceededCondition, reason, message)
}
