package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// Group is a node group and what it refers to. Of one that was not asked for, only the kind of its
// infrastructure template is looked up.
type Group struct {
	*nodegroup.Group

	Object nodegroup.Object
	// SpecPaused is a MachineDeployment's spec.paused.
	SpecPaused bool

	Infrastructure, Bootstrap Template
	Sources                   nodegroup.Sources
	// Pool is nil unless the group's ByoMachineTemplate was read.
	Pool *pools.Pool
	// Obtainable is how many hosts it holds or could get. It is nil unless it has a Pool, and gives a limit for its max.
	Obtainable *int32
	// Partial is true if something that the group refers to could not be read.
	Partial bool
}

// ID is the autoscaler's name for the group.
func (g *Group) ID() string { return g.Kind + "/" + g.Namespace + "/" + g.Name }

// Cluster returns the key of the group's Cluster.
func (g *Group) Cluster() client.ObjectKey {
	return client.ObjectKey{Namespace: g.Namespace, Name: g.Template.Spec.ClusterName}
}

// Paused reports whether the group is paused in its spec or by annotation.
func (g *Group) Paused() bool { return annotations.HasPaused(g) || g.SpecPaused }

// Size is the number of replicas asked for.
func (g *Group) Size() int32 { return ptr.Deref(g.Replicas, 0) }

// Node returns the new node that is advertised to the autoscaler: the annotations over the template's status.
func (g *Group) Node() capacity.Node {
	node := capacity.Parse(g.Advertised()).Node()
	resources := corev1.ResourceList{}
	maps.Copy(resources, g.Infrastructure.Capacity)
	maps.Copy(resources, node.Resources)
	node.Resources = resources
	return node
}

// Requirements is what the group asks of a host.
func (g *Group) Requirements() capacity.Node { return g.Capacity(g.Sources).Requirements() }

// HostCounts are the allocator's or, if the hosts could not be read, those that the manager last had from it.
// They are nil for a group that is not on hosts.
func (g *Group) HostCounts() *infrav1.HostCounts {
	switch {
	case g.Pool != nil:
		counts := g.Pool.Count(g.Requirements())
		if counts.Free == 0 && counts.Matching > 0 {
			counts.Shortage = g.Pool.Shortage(g.Requirements())
		}
		return &counts
	case g.Sources.Byo != nil:
		return g.Sources.Byo.Status.Hosts
	}
	return nil
}

// HasLimit reports whether the group asks Fromzero to keep its max.
func (g *Group) HasLimit() bool { return nodegroup.MaxKeyIn(g.Annotations) == nodegroup.LimitKey }

// OfNodePool reports whether a ByoNodePool sets the group's limit. That is 0 while the pool has no room for it.
func (g *Group) OfNodePool() bool { return g.Labels[infrav1.NodePoolLabel] != "" }

// CurrentMax is the max that the autoscaler reads. For a group with a limit, its bounds give that limit instead.
func (g *Group) CurrentMax() int32 {
	most, _ := capacity.ParseCount(g.Annotations[nodegroup.MaxSizeKey])
	return most
}

func (s *surveyor) gatherGroups(ctx context.Context) error {
	_, err := s.client.RESTMapper().RESTMapping(clusterv1.GroupVersion.WithKind(nodegroup.MachineDeploymentKind).GroupKind(),
		clusterv1.GroupVersion.Version)
	s.NoClusterAPI = meta.IsNoMatchError(err)
	if s.NoClusterAPI {
		return nil
	}
	// The hosts take longest to list, so the groups and templates are read meanwhile. The listing keeps its error.
	var listingHosts sync.WaitGroup
	listingHosts.Go(func() { _, _ = s.hosts.HostIndex(ctx) })
	err = s.readGroups(ctx)
	listingHosts.Wait()
	s.gatherFleet(ctx)
	for _, group := range s.Groups {
		s.gatherPool(ctx, group)
	}
	return err
}

func (s *surveyor) readGroups(ctx context.Context) error {
	all, err := s.listGroups(ctx, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) && s.Namespace != "" {
		s.read("the groups of other namespaces", err)
		all, err = s.listGroups(ctx, s.Namespace)
	}
	if err != nil {
		return fmt.Errorf("listing node groups: %w", err)
	}
	for _, group := range all {
		spec := group.Template.Spec
		group.Infrastructure = s.kindOf(ctx, group, spec.InfrastructureRef)
		if !s.asksFor(group) {
			s.Others = append(s.Others, group)
			continue
		}
		group.Bootstrap = s.kindOf(ctx, group, spec.Bootstrap.ConfigRef)
		s.readTemplate(ctx, group, &group.Infrastructure)
		s.readTemplate(ctx, group, &group.Bootstrap)
		s.Groups = append(s.Groups, group)
	}
	if s.Group != "" && len(s.Groups) == 0 {
		return fmt.Errorf("no MachineDeployment, MachineSet or MachinePool %q in %s", s.Group, cmp.Or(s.Namespace, "any namespace"))
	}
	return nil
}

// gatherFleet goes on without the other groups and their Machines. A reservation then keeps any host, and nobody is ahead.
func (s *surveyor) gatherFleet(ctx context.Context) {
	index, err := s.hosts.HostIndex(ctx)
	if err != nil {
		s.Fleet, s.HostsHidden = pools.NewFleet(pools.NewHostIndex(nil)), true
		return
	}
	reader := s.templates
	if string(index.Rivals(s.Namespace)) != s.Namespace {
		reader = listed{s.client, metav1.NamespaceAll, map[listedKind]*listing{}}
	}
	s.Fleet, err = pools.Gather(ctx, reader, index, s.Namespace)
	if !s.read("who else wants the hosts", err) {
		s.Fleet, s.rivalsHidden = pools.NewFleet(index), true
	}
}

func (s *surveyor) gatherPool(ctx context.Context, group *Group) {
	var err error
	group.Sources, err = pools.Sources(ctx, s.templates, s.hosts, group.Group)
	if err == nil && group.Sources.Byo != nil {
		group.Pool = new(pools.Of(s.Fleet, group.Sources.Byo).For(group.Group))
	}
	what := "groups' templates"
	if s.HostsHidden && group.Sources.Byo != nil {
		what = "ByoHosts"
	}
	if !s.read(what, err) {
		group.Partial = true
	}
}

func (s *surveyor) gatherSupplies(ctx context.Context) {
	for _, group := range s.Groups {
		if group.Pool == nil || !group.HasLimit() || s.rivalsHidden {
			continue
		}
		if supply, err := s.Fleet.Supply(ctx, s.templates, group.Group); s.read("groups' templates", err) && supply != nil {
			group.Obtainable = new(supply.Most())
		}
	}
}

func (s *surveyor) asksFor(group *Group) bool {
	kind, name, hasKind := strings.Cut(s.Group, "/")
	named := s.Group == "" || s.Group == group.Name || hasKind && strings.EqualFold(kind, group.Kind) && name == group.Name
	return named && (s.Namespace == "" || s.Namespace == group.Namespace)
}

func (s *surveyor) listGroups(ctx context.Context, namespace string) ([]*Group, error) {
	var deployments clusterv1.MachineDeploymentList
	var sets clusterv1.MachineSetList
	var machinePools clusterv1.MachinePoolList
	for _, list := range []client.ObjectList{&deployments, &sets, &machinePools} {
		if err := s.client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	var groups []*Group
	add := func(object nodegroup.Object, paused bool) {
		if view := nodegroup.Of(object); view.Deployment() == "" {
			groups = append(groups, &Group{Group: view, Object: object, SpecPaused: paused})
		}
	}
	for _, deployment := range deployments.Items {
		add(&deployment, ptr.Deref(deployment.Spec.Paused, false))
	}
	for _, set := range sets.Items {
		add(&set, false)
	}
	for _, pool := range machinePools.Items {
		add(&pool, false)
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return groups, nil
}
