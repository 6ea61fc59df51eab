package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ByoControlPlaneSpec needs nothing from you: the Secret <cluster>-kubeconfig says all there is to say.
type ByoControlPlaneSpec struct {
	// controlPlaneEndpoint is that kubeconfig's first address, since Cluster API calls no Cluster provisioned that has none.
	// Set by the manager. To send Nodes to another address than the kubeconfig's, set the ByoCluster's.
	// +optional
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitzero"`
}

// ByoControlPlaneStatus is what Cluster API reads of a control plane.
type ByoControlPlaneStatus struct {
	// initialization is what Cluster API's v1beta2 contract reads.
	// +optional
	Initialization ControlPlaneInitialization `json:"initialization,omitzero"`

	// initialized is initialization.controlPlaneInitialized, for the v1beta1 contract.
	// +optional
	Initialized bool `json:"initialized,omitempty"`

	// ready is the Available condition, for the v1beta1 contract.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// externalManagedControlPlane tells Cluster API to expect no control-plane Machines.
	// +optional
	ExternalManagedControlPlane bool `json:"externalManagedControlPlane,omitempty"`

	// conditions are Available and Paused.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`
}

// ControlPlaneInitialization tells Cluster API that a control plane is there.
type ControlPlaneInitialization struct {
	// controlPlaneInitialized becomes true when the API server first answers, and stays so.
	// +optional
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byocontrolplanes,shortName=byocp,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// ByoControlPlane stands for the control plane of a cluster that already exists. Without one, Cluster API
// watches no Nodes and never calls a Machine Ready. It changes nothing in that cluster.
type ByoControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ByoControlPlaneSpec `json:"spec,omitzero"`
	// +optional
	Status ByoControlPlaneStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// ByoControlPlaneList is a list of ByoControlPlane objects.
type ByoControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ByoControlPlane `json:"items"`
}
