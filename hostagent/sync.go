package hostagent

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/join"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/release"
)

const (
	requestTimeout = 15 * time.Second
	// workTimeout bounds one try at a join or a release, so that a hung runtime is reported.
	workTimeout = 3 * time.Minute
)

// sync acts on the ByoHost as the API server has it now, never on a cached copy, and reports.
func (a *agent) sync(ctx context.Context) error {
	work, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	var host infrav1.ByoHost
	if err := a.client.Get(work, a.key, &host); err != nil {
		return fmt.Errorf("reading the ByoHost: %w", err)
	}
	if _, paused := host.Annotations[clusterv1.PausedAnnotation]; paused {
		return nil
	}
	failure := a.act(work, &host)
	return errors.Join(failure, a.report(ctx, failure))
}

func (a *agent) act(ctx context.Context, host *infrav1.ByoHost) error {
	log := klog.FromContext(ctx)
	record, err := journal.Load(a.system)
	if err != nil {
		return err
	}
	if record != nil && (!host.HoldsClaim(record.ClaimID) || host.Releasing() || record.Phase == infrav1.ClaimReleasing) {
		log.Info("Releasing the host", "claim", record.ClaimID)
		if err := release.Run(ctx, a.system, record); err != nil {
			return err
		}
		record = nil
	}
	switch claim := host.Spec.Claim; {
	case claim == nil, record != nil && record.Phase == infrav1.ClaimJoined:
		return nil
	case host.Releasing(), host.Spec.BootstrapSecret == nil && !claim.Joined:
		return nil
	case claim.Joined:
		return fmt.Errorf("the host has joined, but %s does not say so; delete Machine %s", journal.File, claim.Machine)
	}
	var secret corev1.Secret
	if err := a.client.Get(ctx, client.ObjectKey{Namespace: host.Namespace, Name: infrav1.JoinSecretName(host.Name)}, &secret); err != nil {
		return fmt.Errorf("reading the join Secret: %w", err)
	}
	if !host.HoldsClaim(string(secret.Data[infrav1.JoinClaimIDKey])) {
		return errors.New("the join Secret is for another claim")
	}
	log.Info("Joining", "cluster", host.Spec.Claim.Cluster, "machine", host.Spec.Claim.Machine)
	return join.Run(ctx, a.system, host, secret.Data, record)
}
