// Package placement decides which host a machine gets, and why the others will not do. It holds no client.
package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
)

// Refuse says why none of the hosts is given to a machine. One that would do counts as claimed: another
// machine's claim is on the way.
func Refuse(demand Demand, hosts []*infrav1.ByoHost) Refusal {
	refusal := Refusal{}
	for _, host := range hosts {
		refusal[cmp.Or(demand.passOver(host), claimed)]++
	}
	return refusal
}

func (d Demand) passOver(host *infrav1.ByoHost) Reason {
	if !d.selects(host) {
		return notSelected
	}
	if reason := UnavailableReason(host); reason != available {
		return reason
	}
	return d.shortfall(host)
}

// Compare orders hosts by priority, then smallest first. GPUs weigh most, so that a GPU host is not
// spent on a group that any host would serve. Of hosts with as many, one whose devices did not come last time waits.
func Compare(a, b *infrav1.ByoHost) int {
	size := func(name corev1.ResourceName) int {
		amount := a.Resources()[name]
		return amount.Cmp(b.Resources()[name])
	}
	doubt := func(host *infrav1.ByoHost) int {
		if capacity.MissedDevices(host) {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(b.Spec.Priority, a.Spec.Priority),
		cmp.Compare(accelerator.Count(a.Resources()), accelerator.Count(b.Resources())),
		cmp.Compare(doubt(a), doubt(b)),
		size(corev1.ResourceCPU),
		size(corev1.ResourceMemory),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Namespace, b.Namespace),
	)
}
