package hostagent

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// beat renews the host's Lease. It runs apart from the agent's other work, so that a slow release does
// not look like a dead host.
func (a *agent) beat(ctx context.Context) {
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

func (a *agent) renewLease(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: a.key.Name}}
	blank := lease.DeepCopy()
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(a.key.Name + "_" + a.instance), RenewTime: new(metav1.NowMicro())}
	return a.leases.Patch(ctx, blank, lease)
}
