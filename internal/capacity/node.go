// Package capacity says what a new node offers. It holds no client.
package capacity

import corev1 "k8s.io/api/core/v1"

// Node is what a new node offers to pods.
type Node struct {
	Resources corev1.ResourceList
	Labels    map[string]string
	Taints    []corev1.Taint
}
