package byohost

import (
	"fmt"
	"maps"
	"math"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// mirrorInventory copies the agent's report to the spec and the labels. A label that someone changed
// stays until the hardware that it describes does.
func mirrorInventory(host *infrav1.ByoHost) {
	before, after := inventoryLabels(host.Spec.Capacity), inventoryLabels(host.Resources())
	for key := range before {
		if _, stays := after[key]; !stays {
			delete(host.Labels, key)
		}
	}
	for key, value := range after {
		if _, labelled := host.Labels[key]; !labelled || before[key] != "" && before[key] != value {
			metav1.SetMetaDataLabel(&host.ObjectMeta, key, value)
		}
	}
	if arch := host.Status.HostInfo.Architecture; arch != "" {
		metav1.SetMetaDataLabel(&host.ObjectMeta, infrav1.ArchLabel, arch)
	}
	host.Spec.Capacity = maps.Clone(host.Resources())
}

func inventoryLabels(resources corev1.ResourceList) map[string]string {
	labels := map[string]string{}
	if cpus := resources.Cpu().Value(); cpus > 0 {
		labels[infrav1.CPULabel] = strconv.FormatInt(cpus, 10)
	}
	if memory := resources.Memory().Value(); memory > 0 {
		// Rounded up, since the kernel keeps some of what is installed and people select by what is installed.
		labels[infrav1.MemoryLabel] = fmt.Sprintf("%.0fGi", math.Ceil(float64(memory)/(1<<30)))
	}
	if gpus := resources[infrav1.ResourceNVIDIAGPU]; gpus.Value() > 0 {
		labels[infrav1.GPULabel] = strconv.FormatInt(gpus.Value(), 10)
		labels[infrav1.GPUCountLabel] = labels[infrav1.GPULabel]
		labels[infrav1.GPUPresentLabel] = "true"
	}
	return labels
}
