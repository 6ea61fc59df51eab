package hostagent

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
)

// maxTries is how often a join is tried before the manager is left to find another host.
const maxTries = 4

// tries is the history of one claim's join.
type tries struct {
	claimID string
	count   int
	failure error
	next    time.Time
}

func (t tries) exhausted(claimID string) bool { return t.claimID == claimID && t.count >= maxTries }

// tryJoin joins, unless the last try was too recent or the last that there will be.
func (a *agent) tryJoin(ctx context.Context, host *infrav1.ByoHost, record *journal.Journal) error {
	id := host.Spec.Claim.ID
	if a.tries.claimID != id {
		a.tries = tries{claimID: id}
	}
	if a.tries.exhausted(id) || time.Now().Before(a.tries.next) {
		return a.tries.failure
	}
	// The host was claimed for the hardware that it last reported. The manager gives up one that now reports less.
	if a.hardwareChanged(host.Status.Capacity) || host.LostCapacity() != nil {
		return nil
	}
	secret, err := a.readJoinSecret(ctx, host)
	if err != nil {
		return err
	}
	// While a failure stands, the manager deletes the Node as one that was left behind.
	if host.Status.Conditions.Get(infrav1.NodeBootstrapSucceededCondition).Reason == infrav1.JoinFailedReason {
		if err := a.report(ctx, host, nil); err != nil {
			return err
		}
	}
	klog.FromContext(ctx).Info("Joining", "cluster", host.Spec.Claim.Cluster, "machine", host.Spec.Claim.Machine)
	if err = a.join(ctx, host, secret, record); err != nil {
		a.tries.count++
		a.tries.failure, a.tries.next = err, time.Now().Add(a.JoinRetryDelay*time.Duration(a.tries.count*a.tries.count))
	}
	return err
}
