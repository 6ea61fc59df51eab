// Package byonodepool keeps the groups that the shapes package decides on for each ByoNodePool, and reports on them.
package byonodepool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

// recheck notices what sends no event: the cluster's version, its priorities, an installer's template, and Machines.
const recheck = 30 * time.Second

type reconciler struct {
	client   client.Client
	live     client.Reader
	clusters clustercache.ClusterCache
	hosts    pools.HostSource
}

func (r *reconciler) Reconcile(ctx context.Context, pool *infrav1.ByoNodePool) (ctrl.Result, error) {
	cluster, err := lookup.Find[clusterv1.Cluster](ctx, r.client, client.ObjectKey{Namespace: pool.Namespace, Name: pool.Spec.ClusterName})
	if err != nil {
		return ctrl.Result{}, err
	}
	switch {
	case lookup.Paused(cluster, pool):
		return ctrl.Result{}, r.reportPaused(ctx, pool, cluster)
	case !pool.DeletionTimestamp.IsZero():
		return r.remove(ctx, pool, cluster)
	case cluster == nil || !cluster.DeletionTimestamp.IsZero():
		return ctrl.Result{}, r.reportNotReady(ctx, pool, cluster, infrav1.WaitingForClusterReason,
			"Cluster "+pool.Spec.ClusterName+" is not in this namespace, or is being deleted")
	}
	if err := write.Object(ctx, r.client, pool, func() { controllerutil.AddFinalizer(pool, infrav1.ByoNodePoolFinalizer) }); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.keep(ctx, pool, cluster); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: recheck}, nil
}

func (r *reconciler) keep(ctx context.Context, pool *infrav1.ByoNodePool, cluster *clusterv1.Cluster) error {
	clusterVersion := r.versionOf(ctx, cluster)
	fault, err := r.check(ctx, pool, clusterVersion)
	if err != nil {
		return err
	}
	if fault != "" {
		return r.reportNotReady(ctx, pool, cluster, infrav1.InvalidSpecReason, fault+"; the groups are left as they were")
	}
	decision, err := r.decide(ctx, pool, clusterVersion)
	if err != nil {
		return err
	}
	failure := r.apply(ctx, pool, decision)
	if write.Stale(ctx, failure) {
		return failure
	}
	ready := cmp.Or(decision.Waiting, infrav1.TrueCondition(infrav1.ReadyCondition, infrav1.ReadyReason))
	if failure != nil {
		ready = infrav1.FalseCondition(infrav1.ReadyCondition, infrav1.WriteFailedReason, failure.Error())
	}
	priorities := r.prioritiesCondition(ctx, cluster)
	return errors.Join(failure, r.reportDecision(ctx, pool, cluster, decision, ready, priorities))
}

// decide reads again from the API server before a group is made or deleted, since the cache may lack the last one.
func (r *reconciler) decide(ctx context.Context, pool *infrav1.ByoNodePool, clusterVersion string) (shapes.Decision, error) {
	fleet, err := pools.Gather(ctx, r.client, r.hosts, pool.Namespace)
	if err != nil {
		return shapes.Decision{}, err
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(pool.Spec.Selector, &metav1.LabelSelector{}))
	if err != nil {
		return shapes.Decision{}, err
	}
	facts := shapes.Facts{Pool: pool, ClusterVersion: clusterVersion}
	facts.Hosts, facts.Barred = fleet.Index().Selected(pool.Namespace, selector)
	facts.Replacements = func(group shapes.Group, released []*infrav1.ByoHost) int32 {
		return pools.Of(fleet, group.Template).For(nodegroup.Of(group.Deployment)).Replacements(group.Requirements(), released)
	}
	if err := gather(ctx, r.client, &facts); err != nil {
		return shapes.Decision{}, err
	}
	decision := shapes.Decide(facts)
	if len(decision.Spent) == 0 && !slices.ContainsFunc(decision.Groups, func(group shapes.Group) bool { return group.Stored == nil }) {
		return decision, nil
	}
	err = gather(ctx, r.live, &facts)
	return shapes.Decide(facts), err
}

// gather looks at three kinds for a group's Machines, since a restore brings them back in any order.
func gather(ctx context.Context, reader client.Reader, facts *shapes.Facts) error {
	var (
		deployments clusterv1.MachineDeploymentList
		machineSets clusterv1.MachineSetList
		machines    clusterv1.MachineList
		byoMachines infrav1.ByoMachineList
		templates   infrav1.ByoMachineTemplateList
	)
	members := membersOf(facts.Pool)
	err := errors.Join(
		reader.List(ctx, &deployments, client.InNamespace(facts.Pool.Namespace)),
		reader.List(ctx, &templates, members...),
		reader.List(ctx, &machineSets, members...),
		reader.List(ctx, &machines, append(members, client.UnsafeDisableDeepCopy)...),
		reader.List(ctx, &byoMachines, append(members, client.UnsafeDisableDeepCopy)...),
	)
	facts.Deployments, facts.Templates = deployments.Items, templates.Items
	facts.MachineSets, facts.Machines = machineSets.Items, machines.Items
	facts.WithMachines = sets.New[string]()
	for _, set := range machineSets.Items {
		if ptr.Deref(set.Spec.Replicas, 0) > 0 {
			facts.WithMachines.Insert(set.Labels[clusterv1.MachineDeploymentNameLabel])
		}
	}
	for i := range machines.Items {
		facts.WithMachines.Insert(machines.Items[i].Labels[clusterv1.MachineDeploymentNameLabel])
	}
	for i := range byoMachines.Items {
		facts.WithMachines.Insert(byoMachines.Items[i].Labels[clusterv1.MachineDeploymentNameLabel])
	}
	return err
}

func membersOf(pool *infrav1.ByoNodePool) []client.ListOption {
	return []client.ListOption{client.InNamespace(pool.Namespace), client.MatchingLabels(shapes.Members(pool))}
}
