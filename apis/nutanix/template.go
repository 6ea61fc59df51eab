// Package nutanix is a view of the fields that Fromzero reads of a NutanixMachineTemplate. The CRD is
// the Nutanix provider's. The view is partial, so it may be patched but never updated.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package nutanix

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the only version that the provider serves.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1"}

// MachineTemplateKind is the kind that an infrastructureRef names.
const MachineTemplateKind = "NutanixMachineTemplate"

// AddToScheme registers the view under the provider's kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(GroupVersion.WithKind(MachineTemplateKind), &MachineTemplate{})
	scheme.AddKnownTypeWithName(GroupVersion.WithKind(MachineTemplateKind+"List"), &MachineTemplateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// +kubebuilder:object:root=true

// MachineTemplate describes the VMs of a group.
type MachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachineTemplateSpec   `json:"spec"`
	Status MachineTemplateStatus `json:"status,omitzero"`
}

// MachineTemplateSpec holds the template.
type MachineTemplateSpec struct {
	Template MachineTemplateResource `json:"template"`
}

// MachineTemplateResource holds the spec of each machine.
type MachineTemplateResource struct {
	Spec VM `json:"spec"`
}

// VM is the size of a virtual machine.
type VM struct {
	VCPUSockets    int32             `json:"vcpuSockets"`
	VCPUsPerSocket int32             `json:"vcpusPerSocket"`
	MemorySize     resource.Quantity `json:"memorySize"`
	SystemDiskSize resource.Quantity `json:"systemDiskSize"`
	GPUs           []GPU             `json:"gpus,omitempty"`
}

// GPU is one device. Only their number matters here.
type GPU struct{}

// MachineTemplateStatus is in the CRD from the provider's v1.9.3.
type MachineTemplateStatus struct {
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
}

// +kubebuilder:object:root=true

// MachineTemplateList is a list of MachineTemplate objects.
type MachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MachineTemplate `json:"items"`
}
