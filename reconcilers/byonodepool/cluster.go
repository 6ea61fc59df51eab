package byonodepool

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

// versionOf asks the API server only where Cluster API does not know. It is empty while the cluster is being upgraded,
// or does not answer.
func (r *reconciler) versionOf(ctx context.Context, cluster *clusterv1.Cluster) string {
	if controlPlane := cluster.Status.ControlPlane; controlPlane != nil && len(controlPlane.Versions) > 0 {
		return nodegroup.ControlPlaneVersion(cluster)
	}
	config, err := r.clusters.GetRESTConfig(ctx, client.ObjectKeyFromObject(cluster))
	if err != nil {
		return ""
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return ""
	}
	info, err := server.ServerVersion()
	if err != nil {
		return ""
	}
	release, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return ""
	}
	return "v" + release.String()
}

func (r *reconciler) prioritiesCondition(ctx context.Context, cluster *clusterv1.Cluster) infrav1.Condition {
	// The cluster's other pools write the same ConfigMap.
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultRetry, raced, func() error { return r.setPriorities(ctx, cluster) }); err != nil {
		return infrav1.FalseCondition(infrav1.PrioritiesSetCondition, infrav1.WriteFailedReason,
			fmt.Sprintf("ConfigMap %s/%s of Cluster %s: %s", metav1.NamespaceSystem, shapes.PrioritiesName, cluster.Name, err))
	}
	return infrav1.TrueCondition(infrav1.PrioritiesSetCondition, infrav1.PrioritiesSetReason)
}

// setPriorities writes the entries of all the cluster's pools, so that they cannot disagree. No text of a tenant's but the
// name of a group goes into them.
func (r *reconciler) setPriorities(ctx context.Context, cluster *clusterv1.Cluster) error {
	ranks, err := r.ranksIn(ctx, cluster)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(cluster)
	remote, err := r.clusters.GetClient(ctx, key)
	if err != nil {
		return err
	}
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: shapes.PrioritiesName}}
	if err := remote.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	wanted := stored.DeepCopy()
	if err := shapes.Prioritise(wanted, key.String(), ranks); err != nil {
		return err
	}
	if stored.UID == "" && len(ranks) > 0 {
		return remote.Create(ctx, wanted)
	}
	return write.Object(ctx, remote, stored, func() { wanted.DeepCopyInto(stored) })
}

// ranksIn returns none if no pool has a group in the cluster.
func (r *reconciler) ranksIn(ctx context.Context, cluster *clusterv1.Cluster) (ranks []shapes.Rank, err error) {
	groups, err := pools.Groups(ctx, r.client, client.InNamespace(cluster.Namespace))
	if err != nil {
		return nil, err
	}
	fleet := sync.OnceValues(func() (*pools.Fleet, error) { return pools.Gather(ctx, r.client, r.hosts, cluster.Namespace) })
	for _, group := range groups {
		rank := rankOf(group)
		if group.Template.Spec.ClusterName != cluster.Name || !group.DeletionTimestamp.IsZero() || rank.Bystander && !group.Autoscaled() {
			continue
		}
		if rank.AllOrNothing {
			if rank.Spare, err = r.spareOf(ctx, fleet, group); err != nil {
				return nil, err
			}
		}
		ranks = append(ranks, rank)
	}
	if !slices.ContainsFunc(ranks, func(rank shapes.Rank) bool { return !rank.Bystander }) {
		return nil, nil
	}
	return ranks, nil
}

func rankOf(group *nodegroup.Group) shapes.Rank {
	gpus := accelerator.Count(capacity.Parse(group.Advertised()).Node().Resources)
	// Cards count, and not the slices or shares that a Node makes of them.
	if shape, recorded := shapes.Recorded(group); recorded {
		gpus, _ = strconv.ParseInt(shape.Labels[infrav1.GPULabel], 10, 64)
	}
	return shapes.Rank{
		ID:           strings.Join([]string{group.Kind, group.Namespace, group.Name}, "/"),
		GPUs:         max(gpus, 0),
		Replicas:     int64(ptr.Deref(group.Replicas, 0)),
		Bystander:    group.Labels[infrav1.NodePoolLabel] == "",
		AllOrNothing: group.OnHosts() && group.AllOrNothing(),
	}
}

func (r *reconciler) spareOf(ctx context.Context, gather func() (*pools.Fleet, error), group *nodegroup.Group) (int64, error) {
	fleet, err := gather()
	if err != nil {
		return 0, err
	}
	supply, err := fleet.Supply(ctx, r.client, group)
	if supply == nil {
		return 0, err
	}
	return int64(supply.Spare), nil
}
