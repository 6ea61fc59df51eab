package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// UnregisteringAnnotation is how earlier BYOH providers asked for a host's release.
const UnregisteringAnnotation = "byoh.infrastructure.cluster.x-k8s.io/unregistering"

// EndpointIPAnnotation is where earlier BYOH providers kept the control plane's host, or host:port.
const EndpointIPAnnotation = "byoh.infrastructure.cluster.x-k8s.io/endpointip"

// legacyClaimAnnotations are what earlier BYOH providers put on a claimed host.
var legacyClaimAnnotations = []string{
	UnregisteringAnnotation,
	EndpointIPAnnotation,
	"byoh.infrastructure.cluster.x-k8s.io/k8sversion",
	"byoh.infrastructure.cluster.x-k8s.io/bundle-registry",
	"byoh.infrastructure.cluster.x-k8s.io/cleanup-started-at",
	"byoh.infrastructure.cluster.x-k8s.io/force-cleanup",
	"byoh.infrastructure.cluster.x-k8s.io/force-cleanup-audit",
	"byohost.infrastructure.cluster.x-k8s.io/lease",
}

// LegacyHostSpec holds the fields that earlier BYOH providers stored on a claimed host. They are not read,
// and are kept until that claim ends.
type LegacyHostSpec struct {
	// installationSecret named the install scripts.
	// +optional
	InstallationSecret *Reference `json:"installationSecret,omitempty"`

	// uninstallationSecret named the uninstall script.
	// +optional
	UninstallationSecret *Reference `json:"uninstallationSecret,omitempty"`

	// uninstallationScript was the agent's copy of the uninstall script.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	UninstallationScript string `json:"uninstallationScript,omitempty"`

	// downloadMode was copied from the ByoMachine.
	// +optional
	DownloadMode DownloadMode `json:"downloadMode,omitempty"`

	// kubernetesVersion was copied from the ByoMachine.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// manageKubeProxy was copied from the ByoMachine.
	// +optional
	ManageKubeProxy bool `json:"manageKubeProxy,omitempty"`

	// desiredAgent asked the agent to upgrade itself.
	// +optional
	DesiredAgent *DesiredAgent `json:"desiredAgent,omitempty"`
}

// DesiredAgent is an agent upgrade, as an earlier provider stored it.
type DesiredAgent struct {
	// version was the agent version to install.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// packageURL was where to get it.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	PackageURL string `json:"packageURL,omitempty"`

	// packageChecksum was its checksum.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	PackageChecksum string `json:"packageChecksum,omitempty"`

	// assignedAt was when it was asked for.
	// +optional
	AssignedAt *metav1.Time `json:"assignedAt,omitempty"`
}

// LegacyHostStatus holds the status that earlier BYOH providers stored on a host. It is kept and not read.
type LegacyHostStatus struct {
	// lastHeartbeatTime is replaced by the host's Lease.
	// +optional
	LastHeartbeatTime *metav1.Time `json:"lastHeartbeatTime,omitempty"`

	// machineID was the host's /etc/machine-id.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	MachineID string `json:"machineID,omitempty"`
}

// LegacyMachineStatus holds the status that earlier BYOH providers stored on a machine. It is kept and
// not read.
type LegacyMachineStatus struct {
	// cleanupStarted is replaced by the host's spec.claim.releasingSince.
	// +optional
	CleanupStarted bool `json:"cleanupStarted,omitempty"`

	// cleanupCompleted is replaced by the host's status.progress.
	// +optional
	CleanupCompleted bool `json:"cleanupCompleted,omitempty"`

	// nodeStartupTimeout was never written.
	// +optional
	NodeStartupTimeout bool `json:"nodeStartupTimeout,omitempty"`

	// lastBootstrapTimestamp was never written.
	// +optional
	LastBootstrapTimestamp *metav1.Time `json:"lastBootstrapTimestamp,omitempty"`
}
