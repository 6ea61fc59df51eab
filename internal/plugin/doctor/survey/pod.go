package survey

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *surveyor) gatherPod(ctx context.Context) error {
	if s.Pod.Name == "" {
		return nil
	}
	causes := []error{fmt.Errorf("pod %s was not found in the cluster of any group here; give it as NAMESPACE/NAME", s.Pod)}
	for _, cluster := range s.Clusters {
		if cluster.client == nil {
			causes = append(causes, fmt.Errorf("cluster %s could not be reached; try --workload-kubeconfig", cluster.Name))
			continue
		}
		var pod corev1.Pod
		switch err := cluster.client.Get(ctx, s.Pod, &pod); {
		case err != nil:
			causes = append(causes, client.IgnoreNotFound(err))
		case s.PendingPod != nil && s.PendingPod.UID != pod.UID:
			return fmt.Errorf("clusters %s and %s each have a pod %s; name a group of one of them", s.PodCluster.Name, cluster.Name, s.Pod)
		default:
			s.PendingPod, s.PodCluster, cluster.HasPod = &pod, cluster, true
		}
	}
	if s.PendingPod == nil {
		return errors.Join(causes...)
	}
	return nil
}
