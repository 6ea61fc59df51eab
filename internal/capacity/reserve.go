package capacity

import (
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// evictionSignals are the hard eviction thresholds that kubelet takes from what a Node can allocate.
var evictionSignals = map[corev1.ResourceName]string{
	corev1.ResourceMemory: "memory.available", corev1.ResourceEphemeralStorage: "nodefs.available",
}

// ReserveOnVM returns what kubelet is set to keep from the pods of a VM of this size.
func (k Kubelet) ReserveOnVM(size NodeCapacity) corev1.ResourceList {
	total := Read(size).Resources
	return k.reserve(func(name corev1.ResourceName) (int64, int64) { return new(total[name]).Value(), 0 })
}

// ReserveOnHosts returns what is still to be taken from a pool's estimate. That is already less kubelet's
// default thresholds, so a lower threshold makes an amount negative.
func (k Kubelet) ReserveOnHosts(offered NodeCapacity) corev1.ResourceList {
	resources := Read(offered).Resources
	return k.reserve(func(name corev1.ResourceName) (int64, int64) {
		rest, taken := new(resources[name]).Value(), int64(memoryKeptFree)
		if name == corev1.ResourceEphemeralStorage {
			taken = rest / (100 - diskPercentKeptFree) * diskPercentKeptFree / mebibyte * mebibyte
		}
		return rest + taken, taken
	})
}

// reserve is given a function that returns a resource's total, and how much has been taken for its threshold.
func (k Kubelet) reserve(measure func(corev1.ResourceName) (total, taken int64)) corev1.ResourceList {
	reserve := corev1.ResourceList{}
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		amount.Add(reserve[name])
		reserve[name] = amount
	}
	for _, name := range reservable {
		for _, reserved := range []map[string]string{k.KubeReserved, k.SystemReserved} {
			if amount, err := ParseQuantity(reserved[string(name)]); err == nil {
				add(name, amount)
			}
		}
		if signal, ok := evictionSignals[name]; ok {
			total, taken := measure(name)
			if threshold, ok := parseThreshold(k.EvictionHard[signal], total); ok {
				add(name, *resource.NewQuantity(threshold-taken, resource.BinarySI))
			}
		}
	}
	if cpus := countCPUs(k.ReservedSystemCPUs); cpus > 0 {
		reserve[corev1.ResourceCPU] = *resource.NewQuantity(cpus, resource.DecimalSI)
	}
	return reserve
}

// parseThreshold reads a quantity or a percentage. For kubelet, 100% turns the threshold off.
func parseThreshold(text string, total int64) (int64, bool) {
	number, isPercentage := strings.CutSuffix(text, "%")
	if !isPercentage {
		amount, err := ParseQuantity(text)
		return amount.Value(), err == nil
	}
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || !(percent >= 0 && percent <= 100) {
		return 0, false
	}
	return int64(math.Ceil(float64(total)*math.Mod(percent, 100)/100/mebibyte)) * mebibyte, true
}

// countCPUs counts a list such as "0-3,8". The cpuset library would make an entry for each CPU of any range.
func countCPUs(list string) int64 {
	var count int64
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := ParseCount(from)
		end, endErr := ParseCount(to)
		if firstErr != nil || endErr != nil || end < first {
			return 0
		}
		count += int64(end-first) + 1
	}
	return count
}
