package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fromzero-dev/fromzero/internal/lookup"
)

// KubeletConfig returns the configuration for the cluster's kubelets: the one that kubeadm keeps in
// kube-system, untouched so that fields newer than our types survive, or else a plain one with the
// cluster's DNS address.
func KubeletConfig(ctx context.Context, cluster client.Reader) ([]byte, error) {
	stored, err := lookup.Find[corev1.ConfigMap](ctx, cluster, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kubelet-config"})
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap kube-system/kubelet-config: %w", err)
	}
	if stored != nil && stored.Data["kubelet"] != "" {
		return []byte(stored.Data["kubelet"]), nil
	}
	config := kubeletv1.KubeletConfiguration{
		TypeMeta:      metav1.TypeMeta{APIVersion: kubeletv1.SchemeGroupVersion.String(), Kind: "KubeletConfiguration"},
		CgroupDriver:  "systemd",
		ClusterDomain: "cluster.local",
	}
	for _, name := range []string{"kube-dns", "coredns"} {
		service, err := lookup.Find[corev1.Service](ctx, cluster, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name})
		if err != nil {
			return nil, fmt.Errorf("reading Service kube-system/%s: %w", name, err)
		}
		if service != nil && service.Spec.ClusterIP != corev1.ClusterIPNone {
			config.ClusterDNS = service.Spec.ClusterIPs
			break
		}
	}
	return yaml.Marshal(config)
}
