package scene

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// StartGPUWorkload makes a Deployment of one pod that asks for a GPU and purpose=gpu, and nothing else.
func (s *Scene) StartGPUWorkload(ctx context.Context, image string) (*appsv1.Deployment, error) {
	labels := map[string]string{"scene": s.Namespace}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "gpu-workload-", Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					NodeSelector: map[string]string{"purpose": "gpu"},
					Containers: []corev1.Container{{
						Name:      "main",
						Image:     image,
						Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{infrav1.ResourceNVIDIAGPU: resource.MustParse("1")}},
					}},
				},
			},
		},
	}
	return deployment, s.Workload.Client.Create(ctx, deployment)
}

// Pods lists the pods of the scene's workloads.
func (s *Scene) Pods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := s.Workload.Client.List(ctx, &list, client.MatchingLabels{"scene": s.Namespace})
	return list.Items, err
}
