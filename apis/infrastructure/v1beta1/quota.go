package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OverbookedReason says that a quota reserves more hosts than it selects.
const OverbookedReason = "Overbooked"

// ByoHostQuotaSpec divides some shared hosts among namespaces.
type ByoHostQuotaSpec struct {
	// selector picks from the shared hosts. An empty one picks them all. A host under several quotas must pass each.
	// +required
	Selector metav1.LabelSelector `json:"selector"`

	// namespaces are the only ones that those hosts serve.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1000
	Namespaces []NamespaceQuota `json:"namespaces"`
}

// NamespaceQuota is one namespace's share.
// +kubebuilder:validation:XValidation:rule="!has(self.max) || !has(self.reserved) || self.reserved <= self.max",message="reserved cannot be above max"
type NamespaceQuota struct {
	// name is the namespace's.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// reserved is how many hosts it can always have: free ones are kept from the others for it. Nothing is evicted.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Reserved int32 `json:"reserved,omitempty"`

	// max is the most that it may hold. Absent, there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Max *int32 `json:"max,omitempty"`
}

// ByoHostQuotaStatus is how the hosts are used.
type ByoHostQuotaStatus struct {
	// hosts is how many the selector picks.
	// +optional
	Hosts int32 `json:"hosts"`

	// free is how many of those can be claimed now, by some namespace.
	// +optional
	Free int32 `json:"free"`

	// namespaces are in the order of the spec.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Namespaces []NamespaceUsage `json:"namespaces,omitempty"`

	// conditions is Ready, which is false if the selector is not valid or the reservations cannot all be met.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`
}

// NamespaceUsage is how one namespace stands.
type NamespaceUsage struct {
	// name is the namespace's.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// used is how many hosts it holds.
	// +required
	Used int32 `json:"used"`

	// available is how many more it could claim now.
	// +required
	Available int32 `json:"available"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byohostquotas,scope=Cluster,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="Hosts",type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="Free",type=integer,JSONPath=`.status.free`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// ByoHostQuota says which namespaces some shared hosts serve, and how many each can have.
type ByoHostQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ByoHostQuotaSpec `json:"spec"`
	// +optional
	Status ByoHostQuotaStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// ByoHostQuotaList is a list of ByoHostQuota objects.
type ByoHostQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ByoHostQuota `json:"items"`
}
