package capacity

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

// OfKubeadm returns what kubeadm registers a Node with. Items that cloud-init fills in on the machine
// do not parse, and so are left out.
func OfKubeadm(template *bootstrapv1.KubeadmConfigTemplate) NodeCapacity {
	registration := template.Spec.Template.Spec.JoinConfiguration.NodeRegistration
	var figures NodeCapacity
	if registration.Taints != nil {
		figures.Taints = FormatTaints(*registration.Taints)
	}
	// An extra argument replaces the one that kubeadm would write, and may itself be repeated.
	flags := kubeletFlags(template)
	figures.Labels = strings.Join(flags["node-labels"], ",")
	if values := flags["register-with-taints"]; len(values) > 0 {
		figures.Taints = last(values)
	}
	figures.MaxPods = KubeletOf(template).MaxPods.String()
	figures.Taints = FormatTaints(slices.DeleteFunc(Read(figures).Taints, removedAtStartup))
	return Overlay(figures)
}

// removedAtStartup reports whether a controller removes the taint once the Node is up. If it were advertised, the
// autoscaler would think that no pod can ever run there.
func removedAtStartup(taint corev1.Taint) bool {
	return strings.HasSuffix(taint.Key, "/uninitialized") || strings.HasSuffix(taint.Key, "/agent-not-ready")
}
