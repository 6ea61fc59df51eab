package byonodepool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

// decided are the conditions that only a pool which keeps its groups can know.
var decided = []string{
	infrav1.CanGrowCondition, infrav1.CanRollOutCondition, infrav1.HostsGroupedCondition, infrav1.HostsSplitCondition,
	infrav1.PrioritiesSetCondition,
}

func (r *reconciler) reportPaused(ctx context.Context, pool *infrav1.ByoNodePool, cluster *clusterv1.Cluster) error {
	ready := infrav1.Condition{
		Type: infrav1.ReadyCondition, Status: metav1.ConditionUnknown, Reason: infrav1.PausedReason,
		Message: "the pool or its Cluster is paused, so no group is made, changed or deleted",
	}
	return r.reportStored(ctx, pool, cluster, ready, infrav1.Paused(true))
}

func (r *reconciler) reportNotReady(
	ctx context.Context, pool *infrav1.ByoNodePool, cluster *clusterv1.Cluster, reason, message string,
) error {
	return r.reportStored(ctx, pool, cluster, infrav1.FalseCondition(infrav1.ReadyCondition, reason, message), infrav1.Paused(false))
}

// reportStored counts the groups that there are, for a pool that has decided nothing. Its cluster may be nil.
func (r *reconciler) reportStored(
	ctx context.Context, pool *infrav1.ByoNodePool, cluster *clusterv1.Cluster, conditions ...infrav1.Condition,
) error {
	fleet, err := pools.Owners(ctx, r.client, r.hosts)
	if err != nil {
		return err
	}
	facts := shapes.Facts{Pool: pool}
	if err := gather(ctx, r.client, &facts); err != nil {
		return err
	}
	var groups []infrav1.NodePoolGroup
	for _, group := range shapes.Owned(facts) {
		if group.Template != nil {
			group.Hosts = pools.Of(fleet, group.Template).Hosts
		}
		groups = append(groups, statusOf(fleet, cluster, group))
	}
	return write.Status(ctx, r.client, pool, func() {
		setGroups(pool, groups)
		setConditions(pool, conditions...)
		for _, unknown := range decided {
			pool.Status.Conditions.Remove(unknown)
		}
	})
}

func (r *reconciler) reportDecision(
	ctx context.Context, pool *infrav1.ByoNodePool, cluster *clusterv1.Cluster, decision shapes.Decision, conditions ...infrav1.Condition,
) error {
	fleet, err := pools.Owners(ctx, r.client, r.hosts)
	if err != nil {
		return err
	}
	full := pool.Spec.MaxSize != nil && decision.Replicas() >= *pool.Spec.MaxSize
	var groups []infrav1.NodePoolGroup
	for _, group := range decision.Groups {
		status := statusOf(fleet, cluster, group)
		if full {
			status.Shortage = atMaxSize(pool)
		}
		groups = append(groups, status)
	}
	return write.Status(ctx, r.client, pool, func() {
		setGroups(pool, groups)
		setConditions(pool, conditions...)
		setConditions(pool, infrav1.Paused(false), canGrow(pool, decision, full), canRollOut(decision.Groups),
			hostsGrouped(decision.LeftOut), hostsSplit(decision.UnusedLabels))
	})
}

func setConditions(pool *infrav1.ByoNodePool, conditions ...infrav1.Condition) {
	pool.Status.ObservedGeneration = pool.Generation
	for _, condition := range conditions {
		pool.Status.Conditions.Set(condition.At(pool.Generation))
	}
}

func setGroups(pool *infrav1.ByoNodePool, groups []infrav1.NodePoolGroup) {
	var sum infrav1.NodePoolCounts
	for _, group := range groups {
		sum.Replicas += group.Replicas
		sum.Free += group.Free
		sum.Used += group.Used
		sum.Unavailable += group.Unavailable
	}
	slices.SortFunc(groups, func(a, b infrav1.NodePoolGroup) int { return strings.Compare(a.Name, b.Name) })
	pool.Status.Shapes, pool.Status.Groups, pool.Status.NodePoolCounts = int32(len(groups)), groups, sum
}

func statusOf(fleet *pools.Fleet, cluster *clusterv1.Cluster, group shapes.Group) infrav1.NodePoolGroup {
	view := nodegroup.Of(group.Deployment)
	status := infrav1.NodePoolGroup{Name: view.Name, Size: sizeOf(view), Version: view.Template.Spec.Version}
	status.Replicas = ptr.Deref(view.Replicas, 0)
	if len(group.Hosts) == 0 {
		status.Shortage = "the pool has no host of this shape any more; the group goes with its last Machine"
		if group.Barred {
			status.Shortage = barredByQuota
		}
		return status
	}
	hosts, required := pools.Of(fleet, group.Template).For(view), group.Requirements()
	counts := hosts.Count(required)
	status.Free, status.Used, status.Unavailable = counts.Free, counts.Claimed, counts.Unavailable
	switch {
	case !view.DeletionTimestamp.IsZero():
		status.Shortage = "the group is being deleted"
	case view.VersionSkew(nodegroup.Sources{Cluster: cluster}) != "":
		status.Shortage = fmt.Sprintf("Cluster API makes no Machine of %s for this control plane; set the pool's spec.version to %s",
			status.Version, nodegroup.ControlPlaneVersion(cluster))
	case counts.Free+counts.Reclaimable == 0:
		status.Shortage = fmt.Sprintf("%.2000s", hosts.Shortage(required))
	}
	return status
}

func sizeOf(group *nodegroup.Group) string {
	figures := capacity.Parse(group.Advertised())
	if !figures.HasSize() {
		return ""
	}
	size, resources := fmt.Sprintf("%s cpu, %s", figures.CPU, figures.Memory), figures.Node().Resources
	if name := accelerator.Main(resources); name != "" {
		amount := resources[name]
		size = fmt.Sprintf("%s %s, %s", &amount, name, size)
	}
	return size
}
