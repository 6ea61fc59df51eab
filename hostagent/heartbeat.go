package hostagent

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/internal/kube"
)

// sendHeartbeats renews the host's Lease. It has its own goroutine, so that a slow release does not look like a dead host.
func (a *agent) sendHeartbeats(ctx context.Context) {
	delay := retryDelay()
	for {
		next := wait.Jitter(a.HeartbeatInterval*9/10, 0.1)
		err := a.renewLease(ctx)
		if err == nil {
			err = a.confirmUpgrade(ctx)
		}
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Sending a heartbeat")
			next = min(delay(), next)
		} else {
			delay = retryDelay()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
		}
	}
}

// renewLease falls back to the Lease in the ByoHost's namespace, so that a broken shard does not make its hosts look dead.
func (a *agent) renewLease(ctx context.Context) error {
	if a.sharded.Load() && a.patchLease(ctx, a.shardedLeases, infrav1.ShardedLease(a.key).Name) == nil {
		return nil
	}
	return a.patchLease(ctx, a.leases, a.key.Name)
}

func (a *agent) patchLease(ctx context.Context, leases *kube.Client[*coordinationv1.Lease], name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}}
	blank := lease.DeepCopy()
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(a.key.Name + "_" + a.instance), RenewTime: new(metav1.NowMicro())}
	return leases.Patch(ctx, blank, lease)
}
