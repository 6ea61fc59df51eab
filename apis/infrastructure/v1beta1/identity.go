package v1beta1

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// The names by which a host is known to the management cluster.
const (
	// HostUserPrefix, followed by the host's name, is the common name of its certificate.
	HostUserPrefix = "byoh:host:"
	// HostsGroup is in every host's certificate, and grants nothing.
	HostsGroup = "byoh:hosts"
	// EnrolmentTokenGroup is the group of enrolment tokens. It may only ask for certificates.
	EnrolmentTokenGroup = "system:bootstrappers:byoh"

	// EnrolNamespaceAnnotation, on a host's certificate request, is the namespace that it asks to be in.
	EnrolNamespaceAnnotation = "fromzero.cluster.x-k8s.io/namespace"
	// EnrolLabelsAnnotation, on a host's certificate request, holds the labels it asks for, as k=v,k=v.
	EnrolLabelsAnnotation = "fromzero.cluster.x-k8s.io/labels"
)

// EnrolmentID identifies one enrolment of a host. It comes from the key that the host made for it
// (in PKIX form), so it is random and yet nobody can ask for another host's.
func EnrolmentID(publicKey []byte) string {
	sum := sha256.Sum256(publicKey)
	return hex.EncodeToString(sum[:16])
}

// EnrolmentGroup is the only subject of a host's role. Certificates cannot be revoked; this binding can.
func EnrolmentGroup(enrolmentID string) string { return "byoh:enrolment:" + enrolmentID }

// ProviderID is the provider ID of the Node that a host becomes.
func ProviderID(hostName string) string { return "byoh://" + hostName }

// HostNameIn returns the host that a provider ID names. It is empty for another provider's ID.
func HostNameIn(providerID string) string {
	rest, ours := strings.CutPrefix(providerID, ProviderID(""))
	if name, _, _ := strings.Cut(rest, "/"); ours {
		return name
	}
	return ""
}

// IsProviderIDOf reports whether a provider ID is a host's. Earlier providers added a random suffix.
func IsProviderIDOf(providerID, hostName string) bool {
	return hostName != "" && HostNameIn(providerID) == hostName
}

// JoinSecretName is the one Secret, in its namespace, that a host may read. It exists while the host joins.
func JoinSecretName(hostName string) string { return "byoh-join-" + hostName }

// The keys of a join Secret.
const (
	// JoinClaimIDKey holds the claim that the Secret was written for.
	JoinClaimIDKey = "claim-id"
	// JoinTokenKey holds the token in the kubeconfig, so that the manager can keep it alive.
	JoinTokenKey = "token"
	// JoinCAKey holds the workload cluster's CA.
	JoinCAKey = "ca.crt"
	// JoinKubeconfigKey holds the kubeconfig, with a short-lived token, that kubelet starts from.
	JoinKubeconfigKey = "bootstrap-kubeconfig"
	// JoinKubeletConfigKey holds the workload cluster's KubeletConfiguration.
	JoinKubeletConfigKey = "kubelet-config.yaml"
	// JoinProxyConfigKey and JoinProxyKubeconfigKey are there when kube-proxy is the agent's to run.
	JoinProxyConfigKey     = "kube-proxy-config.yaml"
	JoinProxyKubeconfigKey = "kube-proxy.kubeconfig"
	// JoinProxyOptionalKey, when present, says to run kube-proxy only if the host has it.
	JoinProxyOptionalKey = "kube-proxy-optional"
	// JoinCloudConfigKey holds the Machine's kubeadm bootstrap data, in place of all the above.
	JoinCloudConfigKey = "cloud-config"
	// JoinEndpointKey holds the control plane's host. If that address comes to be on the host, as a
	// virtual IP does, it is taken off at release.
	JoinEndpointKey = "endpoint-host"
)

// KubeProxyKubeconfigFile is where a host keeps kube-proxy's credential.
const KubeProxyKubeconfigFile = "/etc/kubernetes/kube-proxy.kubeconfig"
