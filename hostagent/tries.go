package hostagent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/install"
	"github.com/fromzero-dev/fromzero/hostagent/join"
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
	secret, err := a.readJoinSecret(ctx, host)
	if err != nil {
		return err
	}
	// While a failure stands, the manager deletes the Node as one that was left behind.
	if host.Status.Conditions.Get(infrav1.NodeBootstrapSucceededCondition).Reason == infrav1.JoinFailedReason {
		if err := a.report(ctx, nil); err != nil {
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

func (a *agent) readJoinSecret(ctx context.Context, host *infrav1.ByoHost) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secret, err := a.secrets.Get(ctx, infrav1.JoinSecretName(host.Name))
	if err != nil {
		return nil, unreadSecretError{err}
	}
	if !host.HoldsClaim(string(secret.Data[infrav1.JoinClaimIDKey])) {
		return nil, unreadSecretError{errors.New("it is for another claim")}
	}
	return secret.Data, nil
}

// unreadSecretError is no failure of the host's: nothing was tried, and nothing undone.
type unreadSecretError struct{ error }

func (e unreadSecretError) Error() string { return "reading the join Secret: " + e.error.Error() }

func (a *agent) join(ctx context.Context, host *infrav1.ByoHost, secret map[string][]byte, record *journal.Journal) (err error) {
	work, cancel := context.WithTimeout(ctx, a.JoinTimeout)
	defer cancel()
	// A release need not wait for a download or for kubeadm.
	claimID := host.Spec.Claim.ID
	a.onChange.Store(new(func(now *infrav1.ByoHost) {
		if now.HoldsClaim(claimID) && now.Releasing() {
			cancel()
		}
	}))
	defer a.onChange.Store(nil)

	if record == nil {
		if record, err = join.Begin(a.system, claimID); err != nil {
			return err
		}
	}
	if !a.SkipInstallation && len(record.Files) == 0 {
		if err := install.Run(work, a.system, secret, a.Install); err != nil {
			return fmt.Errorf("installing: %w", err)
		}
	}
	err = join.Run(work, a.system, host, secret, record)
	if err != nil && record.Commands != nil && ctx.Err() == nil {
		return errors.Join(err, a.release(ctx, record))
	}
	return err
}
