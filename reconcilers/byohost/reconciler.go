// Package byohost looks after each host between claims: its access, its liveness, its labels, and its
// way back into the pool.
package byohost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/hostaccess"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byohosts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byohosts/status,verbs=patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Options are the reconciler's settings.
type Options struct {
	// HeartbeatTimeout is how long a renewal of its Lease keeps a host alive.
	HeartbeatTimeout time.Duration
	// CleanupTimeout is how long a released host has to report itself clean before it is quarantined.
	CleanupTimeout time.Duration
	// SetAsideFor is how long a host that failed a claim is passed over.
	SetAsideFor time.Duration
	// AbsenceTimeout is how long an unreachable host still counts towards its pool's capacity.
	AbsenceTimeout time.Duration
	// ShardLeasesAbove is how many hosts a namespace has before they get sharded Leases.
	ShardLeasesAbove int
	// Heartbeats, if set, is the one that the reconciler keeps, so that others can read it.
	Heartbeats *Heartbeats
}

type reconciler struct {
	Options

	client     client.Client
	hosts      pools.HostSource
	observer   *claims.Observer
	clusters   clustercache.ClusterCache
	events     events.EventRecorder
	heartbeats *Heartbeats
	controller controller.Controller
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	s, err := r.observer.ForHost(ctx, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	} else if s == nil {
		return ctrl.Result{}, errors.Join(hostaccess.Unprotect(ctx, r.client, request.NamespacedName), hostaccess.RevokeShard(ctx, r.client, request.NamespacedName))
	}
	// The labels come before the status that makes the host claimable.
	failure := write.Object(ctx, r.client, s.Host, func() {
		mirrorInventory(s.Host)
		// A request that stayed would be carried out again after a move, which drops its answer.
		if s.Host.UpgradePhase() == infrav1.UpgradeSucceeded {
			s.Host.Spec.AgentUpgrade = nil
		}
	})
	if failure == nil {
		if failure = r.act(ctx, s); failure == nil && s.Action != lifecycle.NoAction && s.Wait == lifecycle.NoWait {
			return ctrl.Result{}, nil // What the action changed brings the next pass.
		}
	}
	// A failure must not keep a dead host from being called dead.
	sharded, err := r.grantAccess(ctx, s.Host)
	if failure = cmp.Or(failure, err); write.Stale(ctx, failure) {
		return ctrl.Result{}, failure
	}
	return ctrl.Result{RequeueAfter: r.requeueAfter(s)}, errors.Join(failure, r.report(ctx, s, sharded, failure))
}

// grantAccess reports whether the host has a sharded Lease. One that has had it keeps it.
func (r *reconciler) grantAccess(ctx context.Context, host *infrav1.ByoHost) (sharded bool, err error) {
	sharded = host.Status.ShardedLease
	if err := hostaccess.Grant(ctx, r.client, host); err != nil || host.Spec.EnrolmentID == "" {
		return sharded, err
	}
	index, err := r.hosts.HostIndex(ctx)
	if err != nil || !sharded && index.CountIn(host.Namespace) <= r.ShardLeasesAbove {
		return sharded, err
	}
	err = hostaccess.GrantShard(ctx, r.client, host)
	return sharded || err == nil, err
}

func (r *reconciler) requeueAfter(s *claims.Step) time.Duration {
	switch {
	case s.Duplicated:
		return r.HeartbeatTimeout / 2 // No event says that the second agent has stopped.
	case s.Held() && !s.Host.Releasing():
		return 0 // The deadlines of a join are the machine's.
	}
	return s.RequeueAfter()
}

func (r *reconciler) liveness(ctx context.Context, host *infrav1.ByoHost) (alive, duplicated bool, err error) {
	key := client.ObjectKeyFromObject(host)
	own, ownErr := lookup.Find[coordinationv1.Lease](ctx, r.client, key)
	sharded, shardedErr := lookup.Find[coordinationv1.Lease](ctx, r.client, infrav1.ShardedLease(key))
	if err := errors.Join(ownErr, shardedErr); err != nil {
		return false, false, fmt.Errorf("reading the host's Lease: %w", err)
	}
	if !hostaccess.IsLeaseOf(host, own) {
		return false, false, nil
	}
	leases := []*coordinationv1.Lease{own}
	if sharded != nil && host.Status.ShardedLease {
		leases = append(leases, sharded)
	}
	recorded := lifecycle.Recorded(host)
	alive, duplicated = r.heartbeats.judge(leases, recorded.Alive, recorded.Duplicated)
	return alive, duplicated, nil
}
