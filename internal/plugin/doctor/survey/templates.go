package survey

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Template is what a group's reference leads to.
type Template struct {
	clusterv1.ContractVersionedObjectReference

	// API is nil if the kind is not served, or if there is no reference.
	API     *Kind
	Missing bool
	// Capacity is its status.capacity.
	Capacity corev1.ResourceList
	// HasNodeInfo is true if its status.nodeInfo gives both the architecture and the operating system.
	HasNodeInfo bool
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

// readTemplate reads a template of any provider, for the fields that Cluster API's contract gives it.
func (s *surveyor) readTemplate(ctx context.Context, group *Group, template *Template) {
	if template.API == nil {
		return
	}
	var object unstructured.Unstructured
	var contract struct {
		Status struct {
			Capacity corev1.ResourceList `json:"capacity"`
			NodeInfo struct {
				Architecture    string `json:"architecture"`
				OperatingSystem string `json:"operatingSystem"`
			} `json:"nodeInfo"`
		} `json:"status"`
	}
	object.SetGroupVersionKind(template.API.GroupVersion().WithKind(template.Kind))
	err := s.templates.Get(ctx, client.ObjectKey{Namespace: group.Namespace, Name: template.Name}, &object)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &contract)
	}
	template.HasNodeInfo = contract.Status.NodeInfo.Architecture != "" && contract.Status.NodeInfo.OperatingSystem != ""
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
