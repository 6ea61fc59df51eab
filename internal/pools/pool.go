package pools

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// Pool is the hosts that a template's selector matches. They share memory with the cache.
type Pool struct {
	Hosts []infrav1.ByoHost
	// Fault is set if the selector is not valid. It then matches no host.
	Fault error

	config infrav1.ByoMachineConfig
}

// Of gathers a template's pool.
func Of(ctx context.Context, reader client.Reader, template *infrav1.ByoMachineTemplate) (Pool, error) {
	pool := Pool{config: template.Spec.Template.Spec}
	var selector labels.Selector
	if selector, pool.Fault = selectorOf(template); pool.Fault != nil {
		return pool, nil
	}
	var hosts infrav1.ByoHostList
	if err := reader.List(ctx, &hosts, client.InNamespace(template.Namespace),
		client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy); err != nil {
		return pool, fmt.Errorf("listing the hosts of ByoMachineTemplate %s: %w", template.Name, err)
	}
	pool.Hosts = hosts.Items
	return pool, nil
}

// Fitting returns the hosts that placement would give to a Machine with this promise, were they free.
func (p Pool) Fitting(promise capacity.Node) []*infrav1.ByoHost {
	demand, err := placement.NewDemand(p.config, promise)
	if err != nil {
		return nil
	}
	var fitting []*infrav1.ByoHost
	for i := range p.Hosts {
		if demand.Fits(&p.Hosts[i]) {
			fitting = append(fitting, &p.Hosts[i])
		}
	}
	return fitting
}

// Count divides the pool for a Machine with this promise.
func (p Pool) Count(promise capacity.Node) infrav1.HostCounts {
	var counts infrav1.HostCounts
	for i := range p.Hosts {
		counts.Matching++
		if p.Hosts[i].Spec.Claim != nil {
			counts.Claimed++
		}
	}
	for _, host := range p.Fitting(promise) {
		if placement.Free(host) {
			counts.Free++
		}
	}
	counts.Unavailable = counts.Matching - counts.Claimed - counts.Free
	return counts
}

func selectorOf(template *infrav1.ByoMachineTemplate) (labels.Selector, error) {
	if template.Spec.Template.Spec.Selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(template.Spec.Template.Spec.Selector)
}
