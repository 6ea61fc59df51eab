// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// maxDemands bounds what is kept for demands, and configurations, that nobody makes any more.
const maxDemands = 4096

// A HostIndex holds every host, and keeps a candidate list for each demand that it is asked about, so that neither
// a claim nor an admission costs more in a larger fleet. Its hosts are the cache's: copy one to change it.
type HostIndex struct {
	mu         sync.Mutex
	entries    map[client.ObjectKey]*entry
	labelIndex labelIndex
	byDemand   map[demandKey]*candidates
	// refusals hold until placement's verdict on any host changes.
	refusals map[demandKey]string
}

type demandKey struct{ namespace, demand string }

// candidates are the hosts that fit a demand, free or not, the best first.
type candidates struct {
	namespace string
	demand    placement.Demand
	entries   []*entry
	// measured holds their capacity under each configuration that was asked for.
	measured map[string]measured
}

type measured struct {
	capacity.Measurement

	found bool
}

// NewHostIndex returns an index of these hosts.
func NewHostIndex(hosts []infrav1.ByoHost) *HostIndex {
	r := &HostIndex{
		entries:    map[client.ObjectKey]*entry{},
		labelIndex: labelIndex{all: sets.New[*entry](), byLabel: map[string]map[string]sets.Set[*entry]{}},
		byDemand:   map[demandKey]*candidates{},
		refusals:   map[demandKey]string{},
	}
	for i := range hosts {
		r.Store(&hosts[i])
	}
	return r
}

// Hosts returns, in no order, those that a selector matches of a namespace's own hosts and the shared ones.
func (r *HostIndex) Hosts(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(r.labelIndex.selected(namespace, selector))
}

// All returns every host, in no order.
func (r *HostIndex) All() []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(r.labelIndex.all.UnsortedList())
}

// Best returns the best free host that fits a demand and is accepted, or nil.
func (r *HostIndex) Best(namespace string, demand placement.Demand, accept func(*infrav1.ByoHost) bool) *infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.candidates(namespace, demand).entries {
		if s.free && accept(s.host) {
			return s.host
		}
	}
	return nil
}

// Refusal words why Best has no host.
func (r *HostIndex) Refusal(namespace string, demand placement.Demand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := demandKey{namespace, demand.Key()}
	if r.refusals[key] == "" {
		r.refusals[key] = placement.Refuse(demand, hostsOf(r.labelIndex.selected(namespace, labels.Everything()))).String()
	}
	return r.refusals[key]
}

// Measure is capacity.OfHosts for the hosts that fit a demand.
func (r *HostIndex) Measure(namespace string, demand placement.Demand, configuration string) (capacity.Measurement, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := r.candidates(namespace, demand)
	m, known := list.measured[configuration]
	if !known {
		if len(list.measured) == maxDemands {
			clear(list.measured)
		}
		m.Measurement, m.found = capacity.OfHosts(hostsOf(list.entries), configuration)
		list.measured[configuration] = m
	}
	return m.Measurement, m.found
}

// obtainable returns the keys of the hosts that fit a demand, and are free or on their way back.
func (r *HostIndex) obtainable(namespace string, demand placement.Demand) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.candidates(namespace, demand).entries {
		if s.free || s.returning {
			names = append(names, s.key)
		}
	}
	return names
}

// holders returns the ByoMachines that hold a host, and whether any host is shared.
func (r *HostIndex) holders() (holders sets.Set[client.ObjectKey], shared bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	holders = sets.New[client.ObjectKey]()
	for s := range r.labelIndex.all {
		if s.holder.Name != "" {
			holders.Insert(s.holder)
		}
	}
	return holders, r.labelIndex.labelled(infrav1.SharedLabel, "true").Len() > 0
}

func (r *HostIndex) candidates(namespace string, demand placement.Demand) *candidates {
	key := demandKey{namespace, demand.Key()}
	if list := r.byDemand[key]; list != nil {
		return list
	}
	entries := slices.DeleteFunc(r.labelIndex.selected(namespace, demand.Selector()), func(s *entry) bool { return !demand.Fits(s.host) })
	slices.SortFunc(entries, byRank)
	if len(r.byDemand) == maxDemands {
		clear(r.byDemand)
	}
	r.byDemand[key] = &candidates{namespace: namespace, demand: demand, entries: entries, measured: map[string]measured{}}
	return r.byDemand[key]
}

// Store adds a host, or replaces its earlier version.
func (r *HostIndex) Store(host *infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(host)
	if r.entries[key] == nil {
		r.entries[key] = &entry{key: key.String()}
	}
	r.update(r.entries[key], host)
}

// Remove forgets a host.
func (r *HostIndex) Remove(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.entries[key]; s != nil {
		r.update(s, nil)
		delete(r.entries, key)
	}
}

func (r *HostIndex) update(s *entry, host *infrav1.ByoHost) {
	change := Change{Before: s.host, After: host}
	r.labelIndex.put(s, host)
	if !change.Verdict() {
		return
	}
	clear(r.refusals)
	offerChanged := change.Offer()
	if !offerChanged && !change.labels() {
		return
	}
	for _, list := range r.byDemand {
		if !change.concerns(list.selects, offerChanged) {
			continue
		}
		list.entries = slices.DeleteFunc(list.entries, func(other *entry) bool { return other == s })
		clear(list.measured)
		if host != nil && list.selects(host) && list.demand.Fits(host) {
			at, _ := slices.BinarySearchFunc(list.entries, s, byRank)
			list.entries = slices.Insert(list.entries, at, s)
		}
	}
}

func (l *candidates) selects(host *infrav1.ByoHost) bool {
	return selects(l.namespace, l.demand.Selector(), host)
}

func byRank(a, b *entry) int { return placement.Compare(a.host, b.host) }
