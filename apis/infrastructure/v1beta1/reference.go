package v1beta1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
)

// Reference names another object, in the style of either Cluster API version.
// +kubebuilder:validation:XValidation:rule="!has(self.apiGroup) || !has(self.apiVersion) || self.apiVersion.startsWith(self.apiGroup + '/')",message="apiGroup and apiVersion name different groups; give one of them"
type Reference struct {
	// apiVersion is the object's group and version.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion,omitempty"`

	// apiGroup is the object's group, in place of apiVersion.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	APIGroup string `json:"apiGroup,omitempty"`

	// kind is the object's kind.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`

	// namespace defaults to that of the object that holds the reference.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// name is the object's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// uid is informative. It is never compared, since a move or a restore changes it.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid,omitempty"`

	// resourceVersion is accepted and ignored.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	ResourceVersion string `json:"resourceVersion,omitempty"`

	// fieldPath is accepted and ignored.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	FieldPath string `json:"fieldPath,omitempty"`
}

// Key locates the object, for a reference that is held in the given namespace.
func (r Reference) Key(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

// TemplateMeta is the metadata that a template gives to the objects made from it.
type TemplateMeta struct {
	// labels are copied to each object.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Labels map[string]string `json:"labels,omitempty"`

	// annotations are copied to each object.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Annotations map[string]string `json:"annotations,omitempty"`
}
