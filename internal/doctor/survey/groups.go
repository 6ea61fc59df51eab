package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	Conditions []metav1.Condition

	Infrastructure, Bootstrap Template
	Sources                   nodegroup.Sources
	// Pool is nil unless the group's ByoMachineTemplate was read.
	Pool *pools.Pool
	// Partial is true if something that the group refers to could not be read.
	Partial bool
}

// Template is what a group's reference leads to.
type Template struct {
	clusterv1.ContractVersionedObjectReference

	// API is nil if the kind is not served, or if there is no reference.
	API     *Kind
	Missing bool
	// Capacity is its status.capacity.
	Capacity corev1.ResourceList
}

// Kind is how the API server serves a provider's kind.
type Kind struct {
	schema.GroupVersionResource

	// PreferredVersion is that of its API group. The kind itself may lack it.
	PreferredVersion string
	HasPreferred     bool
	// CRD is nil if it could not be read.
	CRD *metav1.PartialObjectMetadata
}

// ID is the autoscaler's name for the group.
func (g *Group) ID() string { return g.Kind + "/" + g.Namespace + "/" + g.Name }

// Cluster returns the key of the group's Cluster.
func (g *Group) Cluster() client.ObjectKey {
	return client.ObjectKey{Namespace: g.Namespace, Name: g.Template.Spec.ClusterName}
}

// Size is the number of replicas asked for.
func (g *Group) Size() int32 { return ptr.Deref(g.Replicas, 0) }

// Node returns what the autoscaler is told of a new node: the annotations over the template's status.
func (g *Group) Node() capacity.Node {
	node := capacity.Read(g.Told())
	resources := corev1.ResourceList{}
	maps.Copy(resources, g.Infrastructure.Capacity)
	maps.Copy(resources, node.Resources)
	node.Resources = resources
	return node
}

// Promise is what the group asks of a host.
func (g *Group) Promise() capacity.Node { return nodegroup.Promise(g.Group, g.Sources) }

func (s *surveyor) gatherGroups(ctx context.Context) error {
	_, err := s.client.RESTMapper().RESTMapping(clusterv1.GroupVersion.WithKind(nodegroup.MachineDeploymentKind).GroupKind(), clusterv1.GroupVersion.Version)
	if s.NoClusterAPI = meta.IsNoMatchError(err); s.NoClusterAPI {
		return nil
	}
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
		s.gatherTemplates(ctx, group)
		s.Groups = append(s.Groups, group)
	}
	if s.Group != "" && len(s.Groups) == 0 {
		return fmt.Errorf("no MachineDeployment, MachineSet or MachinePool %q in %s", s.Group, cmp.Or(s.Namespace, "any namespace"))
	}
	return nil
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
	add := func(object nodegroup.Object, paused bool, conditions []metav1.Condition) {
		if view := nodegroup.Of(object); view.Deployment() == "" {
			groups = append(groups, &Group{Group: view, Object: object, SpecPaused: paused, Conditions: conditions})
		}
	}
	for _, deployment := range deployments.Items {
		add(&deployment, ptr.Deref(deployment.Spec.Paused, false), deployment.Status.Conditions)
	}
	for _, set := range sets.Items {
		add(&set, false, set.Status.Conditions)
	}
	for _, pool := range machinePools.Items {
		add(&pool, false, pool.Status.Conditions)
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return groups, nil
}

func (s *surveyor) gatherTemplates(ctx context.Context, group *Group) {
	s.readTemplate(ctx, group, &group.Infrastructure)
	s.readTemplate(ctx, group, &group.Bootstrap)
	var err error
	if group.Sources, err = pools.Sources(ctx, s.client, s.hosts, group.Group); err == nil && group.Sources.Byo != nil {
		var roster *pools.Roster
		if roster, err = s.hosts.Roster(ctx); err == nil {
			group.Pool = new(pools.Of(roster, group.Sources.Byo).For(group.Group))
		}
	}
	if !s.read("groups' templates and hosts", err) {
		group.Partial = true
	}
}

// readTemplate reads a template of any provider, for the one field that Cluster API's contract gives it.
func (s *surveyor) readTemplate(ctx context.Context, group *Group, template *Template) {
	if template.API == nil {
		return
	}
	var object unstructured.Unstructured
	var contract struct {
		Status struct {
			Capacity corev1.ResourceList `json:"capacity"`
		} `json:"status"`
	}
	object.SetGroupVersionKind(template.API.GroupVersion().WithKind(template.Kind))
	err := s.client.Get(ctx, client.ObjectKey{Namespace: group.Namespace, Name: template.Name}, &object)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &contract)
	}
	template.Capacity, template.Missing = contract.Status.Capacity, s.absent(template.Kind+"s", err)
	group.Partial = group.Partial || err != nil && !template.Missing
}

func (s *surveyor) kindOf(ctx context.Context, group *Group, ref clusterv1.ContractVersionedObjectReference) Template {
	template := Template{ContractVersionedObjectReference: ref}
	if !ref.IsDefined() {
		return template
	}
	var err error
	template.API, err = s.describeKind(ctx, ref.GroupKind())
	template.Missing = s.absent(ref.Kind+"s", err)
	group.Partial = group.Partial || err != nil && !template.Missing
	return template
}

func (s *surveyor) describeKind(ctx context.Context, groupKind schema.GroupKind) (*Kind, error) {
	if kind, ok := s.kinds[groupKind.String()]; ok {
		return kind, nil
	}
	mappings, err := s.client.RESTMapper().RESTMappings(groupKind)
	if err != nil {
		return nil, err
	}
	groups, err := s.discovery.ServerGroups()
	if err != nil {
		return nil, err
	}
	kind := &Kind{GroupVersionResource: mappings[0].Resource}
	if i := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == groupKind.Group }); i >= 0 {
		kind.PreferredVersion = groups.Groups[i].PreferredVersion.Version
	}
	kind.HasPreferred = slices.ContainsFunc(mappings, func(m *meta.RESTMapping) bool { return m.Resource.Version == kind.PreferredVersion })
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if s.read("providers' CRDs", s.client.Get(ctx, client.ObjectKey{Name: kind.GroupResource().String()}, crd)) {
		kind.CRD = crd
	}
	s.kinds[groupKind.String()] = kind
	return kind, nil
}
