package capacity

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// HostFacts returns the labels that a host's Node has whoever claims it, and that no promise can change.
func HostFacts(host *infrav1.ByoHost) map[string]string {
	facts := map[string]string{
		infrav1.HostLabel:    host.Name,
		corev1.LabelHostname: host.Name,
		corev1.LabelOSStable: "linux",
	}
	if arch := host.Status.HostInfo.Architecture; arch != "" {
		facts[corev1.LabelArchStable] = arch
	}
	return facts
}

// HostLabels returns the labels that a host brings to its Node.
func HostLabels(host *infrav1.ByoHost) map[string]string {
	labels := map[string]string{}
	if gpus := host.Resources()[infrav1.ResourceNVIDIAGPU]; gpus.Sign() > 0 {
		labels[infrav1.AcceleratorLabel] = "nvidia"
	}
	maps.Copy(labels, host.Spec.Labels)
	maps.Copy(labels, HostFacts(host))
	return labels
}
