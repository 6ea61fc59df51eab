package hostagent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/install"
	"github.com/fromzero-dev/fromzero/hostagent/join"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/release"
)

// releaseTimeout bounds one try at a release, so that a hung runtime is reported.
const releaseTimeout = 3 * time.Minute

// sync acts on the ByoHost as the API server has it now, never on a cached copy, and reports.
func (a *agent) sync(ctx context.Context) error {
	host, err := a.readHost(ctx)
	if err != nil {
		return err
	}
	renewalErr := a.renew(ctx, host)
	if _, paused := host.Annotations[clusterv1.PausedAnnotation]; paused || errors.Is(renewalErr, errRenewed) {
		return renewalErr
	}
	failure := a.act(ctx, host)
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(renewalErr, failure, a.report(ctx, host, failure))
}

func (a *agent) act(ctx context.Context, host *infrav1.ByoHost) error {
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
	if record != nil && (!host.HoldsClaim(record.ClaimID) || host.Releasing() || record.Phase == infrav1.ClaimReleasing) {
		if err := a.release(ctx, record); err != nil {
			return err
		}
		record = nil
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

func (a *agent) release(ctx context.Context, record *journal.Journal) error {
	klog.FromContext(ctx).Info("Cleaning the host", "claim", record.ClaimID)
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	return release.Run(ctx, a.system, record, func(ctx context.Context) error { return install.Release(ctx, a.system, a.Install) })
}
