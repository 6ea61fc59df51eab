package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// K8sInstallerConfigSpec says where a host gets Kubernetes from.
type K8sInstallerConfigSpec struct {
	// bundleRepo is the prefix of an OCI repository, or the word online.
	// +required
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9._:/-]*$')",message="bundleRepo is a repository such as registry.example.com/byoh, or the word online"
	BundleRepo string `json:"bundleRepo"`

	// bundleType is k8s.
	// +required
	// +kubebuilder:validation:MaxLength=63
	BundleType string `json:"bundleType"`
}

// K8sInstallerConfigStatus is the installer's half of the installer contract.
type K8sInstallerConfigStatus struct {
	// ready is true once installationSecret exists.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// installationSecret names the Secret that says how to install.
	// +optional
	InstallationSecret *Reference `json:"installationSecret,omitempty"`

	// uninstallationSecret names the Secret that says how to uninstall, where that is a separate one.
	// +optional
	UninstallationSecret *Reference `json:"uninstallationSecret,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=k8sinstallerconfigs,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="Repository",type=string,JSONPath=`.spec.bundleRepo`
// +kubebuilder:printcolumn:name="Ready",type=boolean,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// K8sInstallerConfig describes the installation of Kubernetes for one ByoMachine.
type K8sInstallerConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec K8sInstallerConfigSpec `json:"spec"`
	// +optional
	Status K8sInstallerConfigStatus `json:"status,omitzero"`
}

// K8sInstallerConfigTemplateSpec describes the installer configs of a group.
type K8sInstallerConfigTemplateSpec struct {
	// template is cloned for each ByoMachine.
	// +required
	Template K8sInstallerConfigTemplateResource `json:"template"`
}

// K8sInstallerConfigTemplateResource is the K8sInstallerConfig that a template makes.
type K8sInstallerConfigTemplateResource struct {
	// spec is each K8sInstallerConfig's spec.
	// +required
	Spec K8sInstallerConfigSpec `json:"spec"`
}

// K8sInstallerConfigTemplateStatus is empty.
type K8sInstallerConfigTemplateStatus struct{}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=k8sinstallerconfigtemplates,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"cluster.x-k8s.io/v1beta2=v1beta1"

// K8sInstallerConfigTemplate is what a ByoMachine's installerRef names.
type K8sInstallerConfigTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec K8sInstallerConfigTemplateSpec `json:"spec"`
	// +optional
	Status K8sInstallerConfigTemplateStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// K8sInstallerConfigList is a list of K8sInstallerConfig objects.
type K8sInstallerConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []K8sInstallerConfig `json:"items"`
}

// +kubebuilder:object:root=true

// K8sInstallerConfigTemplateList is a list of K8sInstallerConfigTemplate objects.
type K8sInstallerConfigTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []K8sInstallerConfigTemplate `json:"items"`
}
