package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ByoMachineTemplateSpec describes the machines of a group.
type ByoMachineTemplateSpec struct {
	// template is cloned for each Machine.
	// +required
	Template ByoMachineTemplateResource `json:"template"`

	// capacity is what a new Node offers. What is left out follows the hosts that the selector matches.
	// +optional
	Capacity TemplateCapacity `json:"capacity,omitzero"`
}

// ByoMachineTemplateResource is the ByoMachine that a template makes.
type ByoMachineTemplateResource struct {
	// metadata is given to each ByoMachine.
	// +optional
	ObjectMeta TemplateMeta `json:"metadata,omitzero"`

	// spec is each ByoMachine's spec.
	// +required
	Spec ByoMachineConfig `json:"spec"`
}

// TemplateCapacity mirrors Cluster Autoscaler's capacity annotations, so each value is a string.
type TemplateCapacity struct {
	// cpu is a quantity, such as "8".
	// +optional
	// +kubebuilder:validation:MaxLength=64
	CPU string `json:"cpu,omitempty"`

	// memory is a quantity, such as 32Gi.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Memory string `json:"memory,omitempty"`

	// ephemeralDisk is a quantity, such as 100Gi.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	EphemeralDisk string `json:"ephemeralDisk,omitempty"`

	// maxPods is a whole number.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	MaxPods string `json:"maxPods,omitempty"`

	// gpuType is a resource name, such as nvidia.com/gpu, and not a model.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	GPUType string `json:"gpuType,omitempty"`

	// gpuCount is a whole number.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	GPUCount string `json:"gpuCount,omitempty"`

	// labels are written k=v,k=v.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Labels string `json:"labels,omitempty"`

	// taints are written k=v:Effect,k:Effect.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Taints string `json:"taints,omitempty"`

	// csiDrivers are written driver=limit,driver=limit.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	CSIDrivers string `json:"csiDrivers,omitempty"`
}

// ByoMachineTemplateStatus is what Cluster Autoscaler and operators read of a template.
type ByoMachineTemplateStatus struct {
	// capacity is what a new Node can allocate.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Capacity map[corev1.ResourceName]resource.Quantity `json:"capacity,omitempty"`

	// nodeInfo is a new Node's platform.
	// +optional
	NodeInfo NodeInfo `json:"nodeInfo,omitzero"`

	// conditions say whether the capacity is known and current.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`
}

// NodeInfo is a Node's platform.
type NodeInfo struct {
	// architecture is as Go names it, such as amd64.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Architecture string `json:"architecture,omitempty"`

	// operatingSystem is linux.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	OperatingSystem string `json:"operatingSystem,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byomachinetemplates,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.capacity.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.capacity.memory`
// +kubebuilder:printcolumn:name="GPU",type=string,JSONPath=`.status.capacity.nvidia\.com/gpu`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// ByoMachineTemplate describes a pool of hosts and what a Node made from one offers.
type ByoMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ByoMachineTemplateSpec `json:"spec"`
	// +optional
	Status ByoMachineTemplateStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// ByoMachineTemplateList is a list of ByoMachineTemplate objects.
type ByoMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ByoMachineTemplate `json:"items"`
}
