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
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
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
	quotas     []*placement.Quota
	// sizes counts the hosts of each namespace.
	sizes map[string]int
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
		sizes:      map[string]int{},
	}
	for i := range hosts {
		r.Store(&hosts[i])
	}
	return r
}

// Hosts returns, in no order, those that a selector matches of the hosts that serve a namespace.
func (r *HostIndex) Hosts(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(slices.DeleteFunc(r.labelIndex.selected(namespace, selector), func(s *entry) bool { return !s.serves(namespace) }))
}

// Own is Hosts for those that are in the namespace, whomever they serve.
func (r *HostIndex) Own(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(slices.DeleteFunc(r.labelIndex.selected(namespace, selector), func(s *entry) bool { return s.host.Namespace != namespace }))
}

func (r *HostIndex) entryOf(host *infrav1.ByoHost) *entry {
	return r.entries[client.ObjectKeyFromObject(host)]
}

// CountIn returns how many hosts a namespace has.
func (r *HostIndex) CountIn(namespace string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sizes[namespace]
}

// All returns every host, in no order.
func (r *HostIndex) All() []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(r.labelIndex.all.UnsortedList())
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

// A want is a number of hosts that some Machines of one namespace ask for.
type want struct {
	namespace string
	demand    placement.Demand
	count     int
}

// obtainable returns for each want the hosts that fit it and are free or on their way back, and how many of those quotas
// would let it have once the earlier ones are served. It also names a quota that holds the last one back.
func (r *HostIndex) obtainable(wants []want) (competitors []nodegroup.Competitor, quota string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	quotas := r.tally(true)
	for _, w := range wants {
		var entries []*entry
		var competitor nodegroup.Competitor
		for _, s := range r.candidates(w.namespace, w.demand).entries {
			if s.free || s.returning {
				entries, competitor.Hosts = append(entries, s), append(competitor.Hosts, s.key)
			}
		}
		competitor.Wants, quota = quotas.take(w.namespace, entries, w.count)
		competitors = append(competitors, competitor)
	}
	return competitors, quota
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
	entries := slices.DeleteFunc(r.labelIndex.selected(namespace, demand.Selector()), func(s *entry) bool { return !s.serves(namespace) || !demand.Fits(s.host) })
	slices.SortFunc(entries, byRank)
	if len(r.byDemand) == maxDemands {
		clear(r.byDemand)
	}
	r.byDemand[key] = &candidates{namespace: namespace, demand: demand, entries: entries, measured: map[string]measured{}}
	return r.byDemand[key]
}

// Store adds a host, or replaces its earlier version.
func (r *HostIndex) Store(host *infrav1.ByoHost) Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(host)
	if r.entries[key] == nil {
		r.entries[key] = &entry{key: key.String()}
		r.sizes[key.Namespace]++
	}
	return r.update(r.entries[key], host)
}

// Remove forgets a host. One that could never be decoded is not known.
func (r *HostIndex) Remove(key client.ObjectKey) (change Change, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.entries[key]
	if s == nil {
		return Change{}, false
	}
	delete(r.entries, key)
	r.sizes[key.Namespace]--
	return r.update(s, nil), true
}

func (r *HostIndex) update(s *entry, host *infrav1.ByoHost) Change {
	before, quotas := s.quotas, r.quotasOver(host)
	change := Change{Before: s.host, After: host, Quotas: slices.Compact(slices.Concat(before, quotas))}
	r.labelIndex.put(s, host)
	if s.quotas = quotas; !change.Verdict() {
		return change
	}
	clear(r.refusals)
	if change.quotasChanged = !slices.Equal(before, quotas); change.quotasChanged {
		clear(r.byDemand)
	}
	offerChanged := change.Offer()
	if !offerChanged && !change.labels() {
		return change
	}
	for _, list := range r.byDemand {
		if !change.concerns(list.selects, offerChanged) {
			continue
		}
		list.entries = slices.DeleteFunc(list.entries, func(other *entry) bool { return other == s })
		clear(list.measured)
		if host != nil && list.selects(host) && s.serves(list.namespace) && list.demand.Fits(host) {
			at, _ := slices.BinarySearchFunc(list.entries, s, byRank)
			list.entries = slices.Insert(list.entries, at, s)
		}
	}
	return change
}

func (l *candidates) selects(host *infrav1.ByoHost) bool {
	return selects(l.namespace, l.demand.Selector(), host)
}

func byRank(a, b *entry) int { return placement.Compare(a.host, b.host) }
