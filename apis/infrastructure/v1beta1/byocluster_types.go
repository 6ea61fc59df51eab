package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ByoClusterFinalizer holds a ByoCluster until its ByoMachines are gone.
const ByoClusterFinalizer = "byocluster.infrastructure.cluster.x-k8s.io"

// WaitingForMachinesReason says that a deleted ByoCluster still has ByoMachines.
const WaitingForMachinesReason = "WaitingForMachines"

// FailureDomainsAnnotation holds, as a JSON list, the failure domains that an earlier provider's ByoCluster had.
const FailureDomainsAnnotation = "fromzero.cluster.x-k8s.io/failure-domains"

// DefaultAPIServerPort is the port of an endpoint that gives none.
const DefaultAPIServerPort = 6443

// ByoClusterSpec describes a cluster of hosts.
type ByoClusterSpec struct {
	// controlPlaneEndpoint is where Nodes reach the API server.
	// +optional
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitzero"`

	// bundleLookupBaseRegistry is accepted and not read: an installer config names its own repository.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	BundleLookupBaseRegistry string `json:"bundleLookupBaseRegistry,omitempty"`
}

// APIEndpoint is the address of an API server.
type APIEndpoint struct {
	// host is a name or an IP address.
	// +required
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="!self.contains('/') && (!self.contains(':') || isIP(self))",message="host is a bare name or IP address, with no scheme, port or path"
	Host string `json:"host"`

	// port is 6443 when absent or 0.
	// +optional
	// +kubebuilder:default=6443
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// ByoClusterStatus is what Cluster API reads of a ByoCluster.
type ByoClusterStatus struct {
	// initialization is what Cluster API's v1beta2 contract reads.
	// +optional
	Initialization Provisioning `json:"initialization,omitzero"`

	// ready is initialization.provisioned, for the v1beta1 contract.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// failureDomains are the values of the hosts' topology.kubernetes.io/zone label, and any that were migrated.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`

	// conditions are Ready and Paused.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byoclusters,shortName=byoc,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// ByoCluster is the infrastructure of a Cluster whose machines are hosts.
type ByoCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ByoClusterSpec `json:"spec,omitzero"`
	// +optional
	Status ByoClusterStatus `json:"status,omitzero"`
}

// ByoClusterTemplateSpec describes the ByoClusters of a ClusterClass.
type ByoClusterTemplateSpec struct {
	// template is cloned for each Cluster.
	// +required
	Template ByoClusterTemplateResource `json:"template"`
}

// ByoClusterTemplateResource is the ByoCluster that a template makes.
type ByoClusterTemplateResource struct {
	// metadata is given to each ByoCluster.
	// +optional
	ObjectMeta TemplateMeta `json:"metadata,omitzero"`

	// spec is each ByoCluster's spec.
	// +required
	Spec ByoClusterSpec `json:"spec"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byoclustertemplates,shortName=byoct,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"

// ByoClusterTemplate makes ByoClusters for a ClusterClass.
type ByoClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ByoClusterTemplateSpec `json:"spec"`
}

// +kubebuilder:object:root=true

// ByoClusterList is a list of ByoCluster objects.
type ByoClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ByoCluster `json:"items"`
}

// +kubebuilder:object:root=true

// ByoClusterTemplateList is a list of ByoClusterTemplate objects.
type ByoClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ByoClusterTemplate `json:"items"`
}
