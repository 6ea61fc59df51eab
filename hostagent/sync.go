package hostagent

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/join"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
)

// sync acts on the ByoHost as the API server has it now, never on a cached copy, and reports.
func (a *agent) sync(ctx context.Context) error {
	host, err := a.readHost(ctx)
	if err != nil {
		return err
	}
	// A failure is only logged: the manager repeats its request if the other host does not wake.
	if err := a.relayWakeRequests(ctx, host); err != nil {
		klog.FromContext(ctx).Error(err, "Sending a magic packet")
	}
	renewalErr := a.renew(ctx, host)
	if _, paused := host.Annotations[clusterv1.PausedAnnotation]; paused || errors.Is(renewalErr, errRenewed) {
		return renewalErr
	}
	failure := a.syncClaim(ctx, host)
	if err := ctx.Err(); err != nil {
		return err
	}
	if host.Status.Conditions.Get(infrav1.AgentUniqueCondition).Reason == infrav1.DuplicateAgentReason {
		// Each report would wake the other agent to overwrite it, without end.
		return errors.Join(renewalErr, failure, errors.New("another agent uses this host's name and credential; see the condition AgentUnique"))
	}
	return errors.Join(renewalErr, failure, a.report(ctx, host, failure), a.upgradeIfAsked(ctx, host), a.shutDownIfAsked(ctx, host))
}

// syncClaim adopts, releases or joins, as the ByoHost's claim requires.
func (a *agent) syncClaim(ctx context.Context, host *infrav1.ByoHost) error {
	record, err := journal.Load(a.system)
	if err != nil {
		return err
	}
	claim := host.Spec.Claim
	if _, member := join.Member(a.system); record == nil && member && claim != nil && claim.Joined {
		klog.FromContext(ctx).Info("Adopting the Node that this host already is")
		if record, err = join.Adopt(a.system, host); err != nil {
			return err
		}
	}
	if record, err = a.releaseIfEnded(ctx, host, record); err != nil {
		return err
	}
	switch {
	case claim == nil, host.Releasing(), record != nil && record.Phase == infrav1.ClaimJoined:
		return nil
	case claim.Joined:
		return fmt.Errorf("the claim says that this host has joined, but it is no Node; delete Machine %s", claim.Machine)
	case host.Spec.BootstrapSecret == nil:
		return nil
	}
	return a.tryJoin(ctx, host, record)
}

// releaseIfEnded undoes a claim that has ended, and returns the journal of one that goes on.
func (a *agent) releaseIfEnded(ctx context.Context, host *infrav1.ByoHost, record *journal.Journal) (*journal.Journal, error) {
	switch {
	case record == nil:
		return nil, nil
	case host.Releasing(), record.Phase == infrav1.ClaimReleasing:
	case host.HoldsClaim(record.ClaimID) && record.EnrolmentID != host.Spec.EnrolmentID:
		record.EnrolmentID = host.Spec.EnrolmentID
		return record, record.Advance(a.system, record.Phase)
	case host.HoldsClaim(record.ClaimID):
		return record, nil
	case record.Phase == infrav1.ClaimJoined && record.EnrolmentID == host.Spec.EnrolmentID:
		// The claim may be missing only because an older backup was restored, so do not wipe a running Node for that.
		// A new enrolment ID shows that the operator does want the host cleaned.
		return nil, fmt.Errorf("this host is a Node under claim %s, which its ByoHost lacks; it is left running until it is released or enrolled anew", record.ClaimID)
	}
	return nil, a.release(ctx, record, a.RebootOnRelease)
}
