// Package placement decides which host a machine gets, and why the others will not do. It holds no client.
package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Choose returns the best free host that meets the demand, or else why there is none. A host for which
// taken is true counts as claimed: its claim is on the way.
func Choose(demand Demand, hosts []infrav1.ByoHost, taken func(*infrav1.ByoHost) bool) (*infrav1.ByoHost, Refusal) {
	var best *infrav1.ByoHost
	refusal := Refusal{}
	for i := range hosts {
		host := &hosts[i]
		switch reason := demand.passOver(host); {
		case reason != available:
			refusal[reason]++
		case taken(host):
			refusal[claimed]++
		case best == nil || compare(host, best) < 0:
			best = host
		}
	}
	if best == nil {
		return nil, refusal
	}
	return best, nil
}

// AlwaysHasGPUs reports whether every host that fits the demand has a GPU, which is when a group promises one.
func AlwaysHasGPUs(demand Demand, hosts []infrav1.ByoHost) bool {
	for i := range hosts {
		if gpus := hosts[i].Resources()[infrav1.ResourceNVIDIAGPU]; gpus.Sign() <= 0 && demand.Fits(&hosts[i]) {
			return false
		}
	}
	return true
}

func (d Demand) passOver(host *infrav1.ByoHost) Reason {
	if !d.Selects(host) {
		return notSelected
	}
	if reason := unavailable(host); reason != available {
		return reason
	}
	return d.shortfall(host)
}

// compare orders hosts by priority, then smallest first. GPUs weigh most, so that a GPU host is not
// spent on a group that any host would serve.
func compare(a, b *infrav1.ByoHost) int {
	size := func(name corev1.ResourceName) int {
		amount := a.Resources()[name]
		return amount.Cmp(b.Resources()[name])
	}
	return cmp.Or(
		cmp.Compare(b.Spec.Priority, a.Spec.Priority),
		size(infrav1.ResourceNVIDIAGPU),
		size(corev1.ResourceCPU),
		size(corev1.ResourceMemory),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Namespace, b.Namespace),
	)
}
