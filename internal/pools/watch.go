package pools

import (
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// batchWindow turns a burst of changes to a pool's hosts into one reading of the pool.
const batchWindow = 250 * time.Millisecond

// OnHostChange handles the events of hosts. For each change that matters, it queues the requests of
// every template whose pool the host is in or has left.
func OnHostChange[R comparable](cache client.Reader, matters func(before, after *infrav1.ByoHost) bool,
	requests func(ctx context.Context, template client.ObjectKey) []R,
) handler.TypedEventHandler[*infrav1.ByoHost, R] {
	type queue = workqueue.TypedRateLimitingInterface[R]
	enqueue := func(ctx context.Context, host *infrav1.ByoHost, q queue) {
		templates, err := TemplatesOf(ctx, cache, host)
		if err != nil {
			log.FromContext(ctx).Error(err, "Finding the pools of a host", "host", host.Name)
		}
		for _, template := range templates {
			for _, request := range requests(ctx, template) {
				q.AddAfter(request, batchWindow)
			}
		}
	}
	return handler.TypedFuncs[*infrav1.ByoHost, R]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[*infrav1.ByoHost], q queue) {
			enqueue(ctx, e.Object, q)
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*infrav1.ByoHost], q queue) {
			enqueue(ctx, e.Object, q)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*infrav1.ByoHost], q queue) {
			if matters(e.ObjectOld, e.ObjectNew) {
				enqueue(ctx, e.ObjectOld, q)
				enqueue(ctx, e.ObjectNew, q)
			}
		},
	}
}

// OfferChanged reports whether a host may have changed pools, whom it fits, or what its Node would offer.
func OfferChanged(before, after *infrav1.ByoHost) bool {
	return !maps.Equal(before.Labels, after.Labels) ||
		!maps.Equal(before.Spec.Labels, after.Spec.Labels) ||
		!equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints) ||
		!equality.Semantic.DeepEqual(before.Resources(), after.Resources()) ||
		before.Status.HostInfo.Architecture != after.Status.HostInfo.Architecture ||
		before.Status.KubeletVersion != after.Status.KubeletVersion ||
		before.Status.SkipInstallation != after.Status.SkipInstallation ||
		before.DeletionTimestamp.IsZero() != after.DeletionTimestamp.IsZero()
}

// CountChanged reports whether a host's offer has changed, or the count that it is in.
func CountChanged(before, after *infrav1.ByoHost) bool {
	return placement.Free(before) != placement.Free(after) || Claimed(before) != Claimed(after) || OfferChanged(before, after)
}
