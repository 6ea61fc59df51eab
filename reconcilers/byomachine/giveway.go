package byomachine

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments;machinesets,verbs=get;patch

const (
	// giveWayRetry paces the steps of giving way, whose ends send this machine no event.
	giveWayRetry = time.Second
	// shrinkPatience is how long Cluster API has to act on a smaller group, before the Machine is deleted regardless.
	shrinkPatience = 10 * time.Second
)

// stillAwaited asks the allocator before anything is evicted, since a stored earmark may be last week's.
func (r *reconciler) stillAwaited(ctx context.Context, s *claims.Step) (bool, error) {
	fleet, err := pools.Gather(ctx, r.Client, r.Hosts, s.Host.ClaimNamespace())
	if err != nil {
		return false, err
	}
	_, awaited := fleet.Earmarks(nil)[client.ObjectKeyFromObject(s.Host)]
	return awaited, nil
}

// giveWay removes the Machine as the autoscaler would: it marks it, and shrinks its group. Each step can be repeated.
func (r *reconciler) giveWay(ctx context.Context, s *claims.Step) error {
	s.RecheckAt(s.Now.Add(giveWayRetry))
	begun := s.MarkedToGiveWay()
	if !begun {
		if awaited, err := r.stillAwaited(ctx, s); !awaited {
			return err
		}
	}
	if err := write.Object(ctx, r.Client, s.Machine, func() { markForRemoval(s.Machine, s.Now) }); err != nil {
		return err
	}
	claims.BestEffort(ctx, deletePods(ctx, s))
	// A Machine that a health check has deleted already would be replaced too, unless its group shrinks.
	if begun && !s.Machine.DeletionTimestamp.IsZero() {
		return nil
	}
	settled, err := r.shrinkGroup(ctx, s.Machine)
	if write.Stale(ctx, err) {
		return err
	}
	// A Machine that is deleted before its set has shrunk is replaced. That is better than keeping the owner waiting.
	claims.BestEffort(ctx, err)
	marked, _ := time.Parse(time.RFC3339, s.Machine.Annotations[infrav1.GivingWayAnnotation])
	if !settled && s.Now.Before(marked.Add(shrinkPatience)) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, s.Machine, client.Preconditions{UID: &s.Machine.UID}))
}

// markForRemoval leaves nothing that could hold up the Machine's deletion. The notice was the time for all that.
func markForRemoval(machine *clusterv1.Machine, now time.Time) {
	maps.DeleteFunc(machine.Annotations, func(key, _ string) bool {
		return key == clusterv1.PausedAnnotation || strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) ||
			strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
	})
	for _, key := range []string{
		infrav1.GivingWayAnnotation, clusterv1.DeleteMachineAnnotation,
		clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation,
	} {
		if !metav1.HasAnnotation(machine.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, now.UTC().Format(time.RFC3339))
		}
	}
}

// shrinkGroup lowers the replicas of an autoscaled group to the Machines that stay, and reports whether Cluster API has
// acted on that. A size that a person has fixed, or a min, stands: the Machine's replacement then waits for a host.
func (r *reconciler) shrinkGroup(ctx context.Context, machine *clusterv1.Machine) (settled bool, err error) {
	cached, err := pools.GroupOf(ctx, r.Client, machine)
	if cached == nil || !cached.Autoscaled() {
		return true, client.IgnoreNotFound(err)
	}
	// The group is read before its Machines, so that the write fails if the autoscaler has resized it since.
	object := nodegroup.New(cached.Kind)
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: cached.Namespace, Name: cached.Name}, object); err != nil {
		return false, fmt.Errorf("reading %s %s: %w", cached.Kind, cached.Name, err)
	}
	group := nodegroup.Of(object)
	var machines clusterv1.MachineList
	own := group.Membership()
	if err := r.Live.List(ctx, &machines, client.InNamespace(own.Namespace), client.MatchingLabels{own.Key: own.Value}); err != nil {
		return false, fmt.Errorf("listing the Machines of %s %s: %w", group.Kind, group.Name, err)
	}
	var staying int32
	for _, member := range machines.Items {
		if member.DeletionTimestamp.IsZero() && !metav1.HasAnnotation(member.ObjectMeta, clusterv1.DeleteMachineAnnotation) {
			staying++
		}
	}
	if group.Replicas == nil {
		return group.Observed, nil
	}
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	// A group that the autoscaler has shrunk first still has its old max.
	size := min(max(staying, bounds.Min), *group.Replicas)
	settled = group.Observed && size == *group.Replicas
	return settled, write.Object(ctx, client.WithFieldOwner(r.Client, nodegroup.FieldManager), object, func() { shrink(group, size) })
}

// shrink lowers a kept max in the same write, or the autoscaler could undo it before that max had followed the earmark.
func shrink(group *nodegroup.Group, size int32) {
	group.SetReplicas(size)
	if group.KeepsMax() {
		group.KeepMax(size)
	}
}
