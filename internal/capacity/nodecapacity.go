package capacity

import (
	"cmp"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
)

// NodeCapacity describes a node in the string formats of Cluster Autoscaler's annotations. Any field may be unset.
type NodeCapacity = infrav1.TemplateCapacity

// Overlay joins layers of figures, the weakest first. Labels, taints and resources merge item by item. A bad value
// counts as unset. So does zero, as it does for the autoscaler, except that a GPU count of zero says there are none.
func Overlay(layers ...NodeCapacity) NodeCapacity {
	var joined NodeCapacity
	var taints []corev1.Taint
	labels, resources := map[string]string{}, corev1.ResourceList{}
	for _, layer := range layers {
		joined.CPU = cmp.Or(positiveQuantity(layer.CPU), joined.CPU)
		joined.Memory = cmp.Or(positiveQuantity(layer.Memory), joined.Memory)
		joined.EphemeralDisk = cmp.Or(positiveQuantity(layer.EphemeralDisk), joined.EphemeralDisk)
		joined.MaxPods = cmp.Or(positiveCount(layer.MaxPods), joined.MaxPods)
		joined.GPUCount = cmp.Or(positiveCount(layer.GPUCount), joined.GPUCount)
		if isZero(layer.GPUCount) {
			joined.GPUCount = "0"
		}
		joined.GPUReplicas = cmp.Or(positiveCount(layer.GPUReplicas), joined.GPUReplicas)
		// GPUs are offered in one way or the other, unless the same layer says both.
		if IsDeviceResource(layer.GPUType) {
			joined.GPUType, joined.DRADriver = layer.GPUType, layer.DRADriver
		} else if layer.DRADriver != "" {
			joined.GPUType, joined.DRADriver = "", layer.DRADriver
		}
		others, _ := ParseResources(TidyList(layer.Resources))
		maps.Copy(resources, others)
		if limits, err := ParseVolumeLimits(TidyList(layer.CSIDrivers)); err == nil && len(limits) > 0 {
			joined.CSIDrivers = TidyList(layer.CSIDrivers)
		}
		node := Read(NodeCapacity{Labels: layer.Labels, Taints: layer.Taints})
		maps.Copy(labels, node.Labels)
		taints = MergeTaints(taints, node.Taints)
	}
	joined.Labels, joined.Taints, joined.Resources = FormatLabels(labels), FormatTaints(taints), FormatResources(resources)
	return joined
}

// Read returns the node that figures describe, without what is unset or bad.
func Read(figures NodeCapacity) Node {
	replicas, _ := ParseCount(figures.GPUReplicas)
	node := Node{GPUReplicas: max(int64(replicas), 1)}
	node.Resources, _ = ParseResources(TidyList(figures.Resources))
	maps.DeleteFunc(node.Resources, func(_ corev1.ResourceName, amount resource.Quantity) bool { return amount.IsZero() })
	set := func(name corev1.ResourceName, amount string) {
		if amount != "" {
			node.Resources[name] = resource.MustParse(amount)
		}
	}
	set(corev1.ResourceCPU, positiveQuantity(figures.CPU))
	set(corev1.ResourceMemory, positiveQuantity(figures.Memory))
	set(corev1.ResourceEphemeralStorage, positiveQuantity(figures.EphemeralDisk))
	set(corev1.ResourcePods, positiveCount(figures.MaxPods))
	if name := gpuName(figures); isDevice(name) {
		set(name, positiveCount(figures.GPUCount))
	}
	node.Labels, _ = ParseLabels(TidyList(figures.Labels))
	node.Taints, _ = ParseTaints(TidyList(figures.Taints))
	return node
}

// Less subtracts a reserve. A resource that the reserve would use up is left unchanged, and listed in exhausted.
func Less(figures NodeCapacity, reserve corev1.ResourceList) (rest NodeCapacity, exhausted []corev1.ResourceName) {
	take := func(name corev1.ResourceName, figure *string) {
		amount, err := ParseQuantity(*figure)
		if err != nil {
			return
		}
		if amount.Sub(reserve[name]); amount.Sign() > 0 {
			*figure = amount.String()
		} else {
			exhausted = append(exhausted, name)
		}
	}
	take(corev1.ResourceCPU, &figures.CPU)
	take(corev1.ResourceMemory, &figures.Memory)
	take(corev1.ResourceEphemeralStorage, &figures.EphemeralDisk)
	return figures, exhausted
}

// describe formats a Node as a NodeCapacity. It is the inverse of Read.
func describe(node Node) NodeCapacity {
	text := func(name corev1.ResourceName) string {
		amount := node.Resources[name]
		return amount.String()
	}
	figures := NodeCapacity{
		CPU:           text(corev1.ResourceCPU),
		Memory:        text(corev1.ResourceMemory),
		EphemeralDisk: text(corev1.ResourceEphemeralStorage),
		MaxPods:       strconv.FormatInt(node.Resources.Pods().Value(), 10),
		Labels:        FormatLabels(node.Labels),
		Taints:        FormatTaints(node.Taints),
	}
	return Overlay(figures, describeDevices(node.Resources, accelerator.Main(node.Resources)))
}

func positiveQuantity(text string) string {
	if amount, err := ParseQuantity(text); err != nil || amount.IsZero() {
		return ""
	}
	return text
}

func positiveCount(text string) string {
	if count, err := ParseCount(text); err != nil || count == 0 {
		return ""
	}
	return positiveQuantity(text)
}
