// Package capacity says what a new node offers. It holds no client.
package capacity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is what a new node offers to pods.
type Node struct {
	// Resources counts the devices of a DRA driver under the driver's name.
	Resources corev1.ResourceList
	// GPUReplicas is how many GPUs are offered for each card. Zero means one.
	GPUReplicas int64
	Labels      map[string]string
	Taints      []corev1.Taint
}

// HasLabel reports whether the key is there with this value, which may be empty.
func HasLabel(labels map[string]string, key, value string) bool {
	found, ok := labels[key]
	return ok && found == value
}

// HasTaint reports whether a taint has the same key, value and effect.
func HasTaint(taints []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(found corev1.Taint) bool {
		return found.MatchTaint(&taint) && found.Value == taint.Value
	})
}
