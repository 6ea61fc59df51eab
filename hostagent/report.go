package hostagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/retry"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/inventory"
	"github.com/fromzero-dev/fromzero/hostagent/join"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/internal/version"
	"github.com/fromzero-dev/fromzero/internal/write"
)

// maxInterfaces is as many as a ByoHost takes.
const maxInterfaces = 1024

// report writes the agent's share of the ByoHost's status, given how its last try ended.
func (a *agent) report(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	capacity, capacityErr := inventory.Capacity(a.system)
	network, networkErr := a.system.Interfaces()
	if err := errors.Join(capacityErr, networkErr); err != nil {
		return err
	}
	disk := hostState{failure: failure}
	disk.record, disk.unreadable = journal.Load(a.system)
	disk.memberFile, _ = join.Member(a.system)

	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var host infrav1.ByoHost
		if err := a.client.Get(ctx, a.key, &host); err != nil {
			return fmt.Errorf("reading the ByoHost: %w", err)
		}
		return write.Status(ctx, a.client, &host, func() {
			status := &host.Status
			status.Capacity, status.HostInfo = capacity, inventory.Info(a.system)
			status.AgentVersion, status.SkipInstallation = version.String(), a.SkipInstallation
			// A Node's pods bring interfaces of their own, which come and go.
			if disk.record == nil || status.Network == nil {
				status.Network = network[:min(len(network), maxInterfaces)]
			}
			progress, condition := disk.describe(&host)
			status.Progress = progress
			status.Conditions.Set(condition)
		})
	})
}

// hostState is what the host itself shows of its claim.
type hostState struct {
	record *journal.Journal
	// unreadable is why there is no record although there is a journal.
	unreadable error
	// memberFile shows the host to be a Node, if it is set.
	memberFile string
	failure    error
}

// describe depends on nothing that it sets but a finished release, so its result cannot oscillate.
func (s hostState) describe(host *infrav1.ByoHost) (infrav1.ClaimProgress, infrav1.Condition) {
	id := host.Status.Progress.ClaimID
	if host.Spec.Claim != nil {
		id = host.Spec.Claim.ID
	}
	leaving := host.Spec.Claim == nil || host.Releasing()
	switch {
	case s.unreadable != nil:
		return at(cmp.Or(id, "unknown"), infrav1.ClaimReleasing, infrav1.CleanupFailedReason, s.unreadable.Error())
	case s.record != nil:
		return s.describeRecord(leaving || s.record.ClaimID != id)
	case id == "":
		return at("", "", infrav1.WaitingForMachineRefReason, "")
	case host.Releasing() && host.Spec.Claim.Joined && s.memberFile != "":
		return at(id, infrav1.ClaimReleasing, infrav1.CleanupFailedReason,
			fmt.Sprintf("%s is gone, so the agent cannot undo the join; stop kubelet, clean the host and remove %s, then restart the agent", journal.File, s.memberFile))
	case leaving:
		return at(id, infrav1.ClaimReleased, infrav1.NodeAbsentReason, "")
	case s.failure != nil:
		return at(id, infrav1.ClaimJoining, infrav1.JoinFailedReason, s.failure.Error())
	}
	return at(id, infrav1.ClaimJoining, infrav1.BootstrapDataUnavailableReason, "waiting for the manager to write the join Secret")
}

func (s hostState) describeRecord(leaving bool) (infrav1.ClaimProgress, infrav1.Condition) {
	id, phase := s.record.ClaimID, s.record.Phase
	switch {
	case phase == infrav1.ClaimJoined:
		return infrav1.ClaimProgress{ClaimID: id, Phase: phase}, infrav1.TrueCondition(infrav1.NodeBootstrapSucceededCondition, infrav1.KubeletStartedReason)
	case s.failure == nil:
		return at(id, phase, string(phase), "the agent is taking up where it was stopped")
	case leaving || phase == infrav1.ClaimReleasing:
		return at(id, phase, infrav1.CleanupFailedReason, s.failure.Error())
	}
	return at(id, phase, infrav1.JoinFailedReason, s.failure.Error())
}

// at describes a host whose kubelet is not running for a claim.
func at(claimID string, phase infrav1.ClaimPhase, reason, message string) (infrav1.ClaimProgress, infrav1.Condition) {
	return infrav1.ClaimProgress{ClaimID: claimID, Phase: phase}, infrav1.FalseCondition(infrav1.NodeBootstrapSucceededCondition, reason, message)
}
