package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// Pool is the hosts that a template's selector matches. They share memory with the cache.
type Pool struct {
	Hosts []*infrav1.ByoHost
	// Fault is set if the selector is not valid. It then matches no host.
	Fault error

	index     *HostIndex
	namespace string
	config    infrav1.ByoMachineConfig
	machine   clusterv1.MachineSpec
}

// Of gathers a template's pool.
func Of(index *HostIndex, template *infrav1.ByoMachineTemplate) Pool {
	selector, fault := selectorOf(template)
	pool := Pool{Fault: fault, index: index, namespace: template.Namespace, config: template.Spec.Template.Spec}
	if fault == nil {
		pool.Hosts = index.Hosts(template.Namespace, selector)
		slices.SortFunc(pool.Hosts, func(a, b *infrav1.ByoHost) int { return cmp.Compare(a.Name, b.Name) })
	}
	return pool
}

// OfMachine gathers the pool of one machine, which may be in no group.
func OfMachine(index *HostIndex, byoMachine *infrav1.ByoMachine, machine clusterv1.MachineSpec) Pool {
	template := &infrav1.ByoMachineTemplate{ObjectMeta: byoMachine.ObjectMeta}
	template.Spec.Template.Spec = byoMachine.Spec.ByoMachineConfig
	pool := Of(index, template)
	pool.machine = machine
	return pool
}

// For returns the pool as one group sees it, whose Machines also ask for a version and a failure domain.
func (p Pool) For(group *nodegroup.Group) Pool {
	p.machine = group.Template.Spec
	return p
}

// Fitting returns the hosts that placement would give to a Machine with these requirements, were they free.
func (p Pool) Fitting(required capacity.Node) []*infrav1.ByoHost {
	return p.where(required, placement.Demand.Fits)
}

// NeedingKubelet returns the hosts whose kubelet is not that of such a Machine, and that no installer will change.
func (p Pool) NeedingKubelet(required capacity.Node) []*infrav1.ByoHost {
	return p.where(required, placement.Demand.NeedsKubelet)
}

func (p Pool) where(required capacity.Node, holds func(placement.Demand, *infrav1.ByoHost) bool) []*infrav1.ByoHost {
	demand, err := placement.NewDemand(p.config, required)
	if err != nil {
		return nil
	}
	demand = demand.For(p.machine)
	return slices.DeleteFunc(slices.Clone(p.Hosts), func(host *infrav1.ByoHost) bool { return !holds(demand, host) })
}

// Count divides the pool for a Machine with these requirements.
func (p Pool) Count(required capacity.Node) infrav1.HostCounts {
	var counts infrav1.HostCounts
	for _, host := range p.Hosts {
		counts.Matching++
		if Claimed(host) {
			counts.Claimed++
		}
		if placement.Off(host) {
			counts.Off++
		}
	}
	free, quota := p.index.claimable(p.namespace, slices.DeleteFunc(p.Fitting(required), func(host *infrav1.ByoHost) bool { return !placement.Free(host) }))
	counts.Free, counts.Quota = int32(free), quota
	counts.Unavailable = counts.Matching - counts.Claimed - counts.Free
	return counts
}

// Claimed reports whether a host belongs to a Machine, or is still being released by one.
func Claimed(host *infrav1.ByoHost) bool {
	return host.Spec.Claim != nil || host.HeldByEarlierProvider()
}

// templatesOf returns the templates that a change concerns, with how soon each is to be looked at.
func templatesOf(ctx context.Context, reader client.Reader, change Change, matters bool) (map[client.ObjectKey]time.Duration, error) {
	if !matters && !change.labels() {
		return nil, nil
	}
	var all infrav1.ByoMachineTemplateList
	if err := reader.List(ctx, &all, client.InNamespace(change.Namespace()), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ByoMachineTemplates: %w", err)
	}
	concerned := map[client.ObjectKey]time.Duration{}
	// What a quota leaves to a namespace depends on hosts outside its pools too.
	usageChanged := matters && len(change.Quotas) > 0 && change.usage()
	for i := range all.Items {
		template := &all.Items[i]
		if change.concerns(func(host *infrav1.ByoHost) bool { return inPool(template, host) }, matters) {
			concerned[client.ObjectKeyFromObject(template)] = batchWindow
		} else if usageChanged && slices.ContainsFunc(change.Quotas, func(quota *placement.Quota) bool { return quota.Lists(template.Namespace) }) {
			concerned[client.ObjectKeyFromObject(template)] = quotaWindow
		}
	}
	return concerned, nil
}

func inPool(template *infrav1.ByoMachineTemplate, host *infrav1.ByoHost) bool {
	// Compiling a selector is slow, and most are ruled out by their plain labels.
	if terms := template.Spec.Template.Spec.Selector; terms != nil && !labels.ValidatedSetSelector(terms.MatchLabels).Matches(labels.Set(host.Labels)) {
		return false
	}
	selector, err := selectorOf(template)
	return err == nil && selects(template.Namespace, selector, host)
}

func selectorOf(template *infrav1.ByoMachineTemplate) (labels.Selector, error) {
	if template.Spec.Template.Spec.Selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(template.Spec.Template.Spec.Selector)
}
