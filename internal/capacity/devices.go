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

// defaultMaxPods is kubelet's default, and the autoscaler's.
const defaultMaxPods = "110"

// ForHosts turns the capacity that a user typed into the requirements for a host. A GPU count with no type counts NVIDIA
// GPUs, and a vendor's type with no count asks for one.
func ForHosts(typed NodeCapacity) Node {
	if accelerator.Of(gpuName(typed)) != nil {
		typed.GPUCount = cmp.Or(typed.GPUCount, "1")
	}
	if gpuName(typed) == "" {
		typed.GPUType = infrav1.ResourceNVIDIAGPU
	}
	return Read(typed)
}

// Figures returns the pool's capacity, as the layer for Overlay below what the user typed. It needs the typed values
// too, since they choose the name under which the hosts' cards are offered, or turn the cards off.
func (m Measurement) Figures(typed NodeCapacity) NodeCapacity {
	learned := describe(Node{Resources: m.Learned})
	if learned.MaxPods == defaultMaxPods {
		learned.MaxPods = ""
	}
	figures := Overlay(m.Estimate, learned)
	figures.GPUType, figures.GPUCount, figures.DRADriver = "", "", ""
	devices, name := m.devices(typed), gpuName(typed)
	if name == "" {
		name = accelerator.Main(devices)
	}
	return Overlay(figures, describeDevices(devices, name))
}

func (m Measurement) devices(typed NodeCapacity) corev1.ResourceList {
	devices, name := Devices(m.LearnedDevices), gpuName(typed)
	if isZero(typed.GPUCount) {
		maps.DeleteFunc(devices, func(name corev1.ResourceName, _ resource.Quantity) bool { return accelerator.Of(name) != nil })
		return devices
	}
	_, isLearned := devices[name]
	slicesOnly := typed.GPUCount == "" && accelerator.Main(Read(typed).Resources) != ""
	switch {
	case isLearned, name == "" && typed.GPUCount == "" && (m.LearnedDevices != nil || slicesOnly):
		return devices
	case name == "" && accelerator.Main(devices) != "":
		return devices
	}
	cards, _ := ParseCount(m.Estimate.GPUCount)
	if name = cmp.Or(name, gpuName(m.Estimate)); cards > 0 {
		devices[name] = *resource.NewQuantity(int64(cards)*Read(typed).GPUReplicas, resource.DecimalSI)
	}
	return devices
}

// gpuName returns the resource, or failing that the DRA driver, that the figures' GPU count is of.
func gpuName(figures NodeCapacity) corev1.ResourceName {
	if IsDeviceResource(figures.GPUType) {
		return corev1.ResourceName(figures.GPUType)
	}
	return corev1.ResourceName(figures.DRADriver)
}

// describeDevices puts one name in the GPU figures, which are all that the autoscaler's annotations hold.
func describeDevices(devices corev1.ResourceList, main corev1.ResourceName) NodeCapacity {
	var figures NodeCapacity
	if amount := devices[main]; amount.Sign() > 0 {
		figures.GPUCount = strconv.FormatInt(amount.Value(), 10)
		if accelerator.IsDRADriver(main) {
			figures.DRADriver = string(main)
		} else {
			figures.GPUType = string(main)
		}
	}
	others := Devices(devices)
	maps.DeleteFunc(others, func(name corev1.ResourceName, amount resource.Quantity) bool {
		return name == main || accelerator.IsDRADriver(name) || amount.Sign() <= 0
	})
	figures.Resources = FormatResources(others)
	return figures
}

func isZero(count string) bool {
	number, err := ParseCount(count)
	return err == nil && number == 0
}
