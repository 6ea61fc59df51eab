// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/allocate"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// maxDemands bounds what is kept for demands, and configurations, that nobody makes any more.
const maxDemands = 4096

// A HostIndex holds every host, and keeps a candidate list for each demand that it is asked about, so that neither
// a claim nor an admission costs more in a larger fleet. Its hosts are the cache's: copy one to change it.
type HostIndex struct {
	// Clock ends the choices that were never written.
	Clock clock.PassiveClock

	mu         sync.Mutex
	entries    map[client.ObjectKey]*entry
	labelIndex labelIndex
	byDemand   map[demandKey]*candidates
	quotas     []*allocate.Quota
	// divided lists the hosts that a quota covers. It is nil until it is next asked for.
	divided []*entry
	// byMachine finds the host that a ByoMachine holds or has chosen.
	byMachine map[client.ObjectKey]*entry
	// sizes counts the hosts of each namespace.
	sizes map[string]int
	// version counts the changes to anything that the allocator reads.
	version uint64
	// refusals hold until placement's verdict on any host changes.
	refusals map[refusalKey]string
}

type demandKey struct{ namespace, demand string }

type refusalKey struct {
	user   allocate.User
	demand string
}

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
	x := &HostIndex{
		Clock:      clock.RealClock{},
		entries:    map[client.ObjectKey]*entry{},
		labelIndex: labelIndex{all: sets.New[*entry](), byLabel: map[string]map[string]sets.Set[*entry]{}},
		byDemand:   map[demandKey]*candidates{},
		byMachine:  map[client.ObjectKey]*entry{},
		refusals:   map[refusalKey]string{},
		sizes:      map[string]int{},
	}
	for i := range hosts {
		x.Store(&hosts[i])
	}
	return x
}

// Hosts returns, in no order, those that a selector matches of the hosts that serve a namespace.
func (x *HostIndex) Hosts(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	hosts, _ := x.Selected(namespace, selector)
	return hosts
}

// Selected is Hosts, with those that are barred only because a quota does not list the namespace.
func (x *HostIndex) Selected(namespace string, selector labels.Selector) (serving, barred []*infrav1.ByoHost) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range x.labelIndex.selected(namespace, selector) {
		if e.Serves(namespace) {
			serving = append(serving, e.ByoHost)
		} else {
			barred = append(barred, e.ByoHost)
		}
	}
	return serving, barred
}

// Own is Hosts for those that are in the namespace, whomever they serve.
func (x *HostIndex) Own(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	x.mu.Lock()
	defer x.mu.Unlock()
	return hostsOf(slices.DeleteFunc(x.labelIndex.selected(namespace, selector), func(e *entry) bool {
		return e.Namespace != namespace
	}))
}

// Others returns, in no order, the hosts of every namespace but for this one host.
func (x *HostIndex) Others(host *infrav1.ByoHost) []*infrav1.ByoHost {
	x.mu.Lock()
	defer x.mu.Unlock()
	own, others := x.entryOf(host), make([]*infrav1.ByoHost, 0, len(x.entries))
	for _, e := range x.entries {
		if e != own {
			others = append(others, e.ByoHost)
		}
	}
	return others
}

func (x *HostIndex) entryOf(host *infrav1.ByoHost) *entry {
	return x.entries[client.ObjectKeyFromObject(host)]
}

// CountIn returns how many hosts a namespace has.
func (x *HostIndex) CountIn(namespace string) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.sizes[namespace]
}

// Size returns how many hosts there are.
func (x *HostIndex) Size() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.entries)
}

// All returns every host, in no order.
func (x *HostIndex) All() []*infrav1.ByoHost {
	x.mu.Lock()
	defer x.mu.Unlock()
	return hostsOf(x.labelIndex.all.UnsortedList())
}

// Interruptible returns, in order, the hosts that an interruptible Machine has, or that are earmarked.
func (x *HostIndex) Interruptible() []*infrav1.ByoHost {
	hosts := slices.DeleteFunc(x.All(), func(host *infrav1.ByoHost) bool {
		return host.Spec.Earmark == nil && (host.Spec.Claim == nil || !host.Spec.Claim.Interruptible)
	})
	slices.SortFunc(hosts, placement.Compare)
	return hosts
}

// Measure is capacity.OfHosts for the hosts that fit a demand.
func (x *HostIndex) Measure(namespace string, demand placement.Demand, configuration string) (capacity.Measurement, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	list := x.candidates(namespace, demand)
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

func (x *HostIndex) candidates(namespace string, demand placement.Demand) *candidates {
	return x.candidatesOf(demandKey{namespace, demand.Key()}, demand)
}

// candidatesOf is for a caller that has the key, which is slow to make.
func (x *HostIndex) candidatesOf(key demandKey, demand placement.Demand) *candidates {
	namespace := key.namespace
	if list := x.byDemand[key]; list != nil {
		return list
	}
	entries := slices.DeleteFunc(x.labelIndex.selected(namespace, demand.Selector()), func(e *entry) bool {
		return !e.Serves(namespace) || !demand.Fits(e.ByoHost)
	})
	slices.SortFunc(entries, byRank)
	if len(x.byDemand) == maxDemands {
		clear(x.byDemand)
	}
	x.byDemand[key] = &candidates{namespace: namespace, demand: demand, entries: entries, measured: map[string]measured{}}
	return x.byDemand[key]
}

// Store adds a host, or replaces its earlier version.
func (x *HostIndex) Store(host *infrav1.ByoHost) Change {
	x.mu.Lock()
	defer x.mu.Unlock()
	key := client.ObjectKeyFromObject(host)
	if x.entries[key] == nil {
		x.entries[key] = &entry{}
		x.sizes[key.Namespace]++
	}
	return x.update(x.entries[key], host)
}

// Remove forgets a host. One that could never be decoded is not known.
func (x *HostIndex) Remove(key client.ObjectKey) (change Change, known bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	e := x.entries[key]
	if e == nil {
		return Change{}, false
	}
	delete(x.entries, key)
	x.sizes[key.Namespace]--
	return x.update(e, nil), true
}

func (x *HostIndex) update(e *entry, host *infrav1.ByoHost) Change {
	x.version++
	before, quotas := e.Quotas, x.quotasOver(host)
	change := Change{Before: e.ByoHost, After: host, Quotas: slices.Compact(slices.Concat(before, quotas)), was: e.Verdict}
	x.forgetMachine(e, holderOf(e.ByoHost))
	x.forgetMachine(e, e.Choice.Machine)
	x.labelIndex.put(e, host)
	x.noteMachine(e, holderOf(host))
	if host != nil {
		x.noteMachine(e, e.Choice.Machine)
	}
	change.is, e.Quotas = e.Verdict, quotas
	if !change.AffectsPlacement() {
		return change
	}
	clear(x.refusals)
	change.quotasChanged = !slices.Equal(before, quotas)
	if change.quotasChanged {
		clear(x.byDemand)
		x.divided = nil
	}
	offerChanged := change.AffectsCapacity()
	if !offerChanged && !change.labels() {
		return change
	}
	for _, list := range x.byDemand {
		if !change.concerns(list.selects, offerChanged) {
			continue
		}
		list.entries = slices.DeleteFunc(list.entries, func(other *entry) bool { return other == e })
		clear(list.measured)
		if host != nil && list.selects(host) && e.Serves(list.namespace) && list.demand.Fits(host) {
			at, _ := slices.BinarySearchFunc(list.entries, e, byRank)
			list.entries = slices.Insert(list.entries, at, e)
		}
	}
	return change
}

func (c *candidates) selects(host *infrav1.ByoHost) bool {
	return selects(c.namespace, c.demand.Selector(), host)
}

func byRank(a, b *entry) int { return placement.Compare(a.ByoHost, b.ByoHost) }
