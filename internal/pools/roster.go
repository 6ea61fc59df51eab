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

// maxShortlists bounds what is kept for demands that nobody makes any more.
const maxShortlists = 4096

// A Roster holds every host, and keeps a shortlist for each demand that it is asked about, so that neither
// a claim nor an admission costs more in a larger fleet. Its hosts are the cache's: copy one to change it.
type Roster struct {
	mu         sync.Mutex
	seats      map[client.ObjectKey]*seat
	seating    seating
	shortlists map[shortlistKey]*shortlist
	// refusals hold until placement's verdict on any host changes.
	refusals map[shortlistKey]string
}

type shortlistKey struct{ namespace, demand string }

// A shortlist is the hosts that fit a demand, free or not, the best first.
type shortlist struct {
	namespace string
	demand    placement.Demand
	seats     []*seat
	// figures are nil until they are asked for.
	figures  *capacity.Figures
	measured bool
}

// NewRoster returns a roster of these hosts.
func NewRoster(hosts []infrav1.ByoHost) *Roster {
	r := &Roster{
		seats:      map[client.ObjectKey]*seat{},
		seating:    seating{all: sets.New[*seat](), byLabel: map[string]map[string]sets.Set[*seat]{}},
		shortlists: map[shortlistKey]*shortlist{},
		refusals:   map[shortlistKey]string{},
	}
	for i := range hosts {
		r.Store(&hosts[i])
	}
	return r
}

// Hosts returns, in no order, those that a selector matches of a namespace's own hosts and the shared ones.
func (r *Roster) Hosts(namespace string, selector labels.Selector) []*infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return hostsOf(r.seating.selected(namespace, selector))
}

// Best returns the best free host that fits a demand and is accepted, or nil.
func (r *Roster) Best(namespace string, demand placement.Demand, accept func(*infrav1.ByoHost) bool) *infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.shortlist(namespace, demand).seats {
		if s.free && accept(s.host) {
			return s.host
		}
	}
	return nil
}

// Refusal words why Best has no host.
func (r *Roster) Refusal(namespace string, demand placement.Demand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := shortlistKey{namespace, demand.Key()}
	if r.refusals[key] == "" {
		r.refusals[key] = placement.Refuse(demand, hostsOf(r.seating.selected(namespace, labels.Everything()))).String()
	}
	return r.refusals[key]
}

// Measure is capacity.OfHosts for the hosts that fit a demand.
func (r *Roster) Measure(namespace string, demand placement.Demand) (capacity.Figures, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := r.shortlist(namespace, demand)
	if list.figures == nil {
		list.figures = &capacity.Figures{}
		*list.figures, list.measured = capacity.OfHosts(hostsOf(list.seats))
	}
	return *list.figures, list.measured
}

// obtainable names the hosts that fit a demand, and are free or on their way back.
func (r *Roster) obtainable(namespace string, demand placement.Demand) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.shortlist(namespace, demand).seats {
		if s.free || s.returning {
			names = append(names, s.host.Name)
		}
	}
	return names
}

// holders returns the ByoMachines that hold a host, and whether any host is shared.
func (r *Roster) holders() (holders sets.Set[client.ObjectKey], shared bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	holders = sets.New[client.ObjectKey]()
	for s := range r.seating.all {
		if s.holder.Name != "" {
			holders.Insert(s.holder)
		}
	}
	return holders, r.seating.labelled(infrav1.SharedLabel, "true").Len() > 0
}

func (r *Roster) shortlist(namespace string, demand placement.Demand) *shortlist {
	key := shortlistKey{namespace, demand.Key()}
	if list := r.shortlists[key]; list != nil {
		return list
	}
	seats := slices.DeleteFunc(r.seating.selected(namespace, demand.Selector()), func(s *seat) bool { return !demand.Fits(s.host) })
	slices.SortFunc(seats, byRank)
	if len(r.shortlists) == maxShortlists {
		clear(r.shortlists)
	}
	r.shortlists[key] = &shortlist{namespace: namespace, demand: demand, seats: seats}
	return r.shortlists[key]
}

// Store adds a host, or replaces its earlier version.
func (r *Roster) Store(host *infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(host)
	if r.seats[key] == nil {
		r.seats[key] = &seat{}
	}
	r.reseat(r.seats[key], host)
}

// Remove forgets a host.
func (r *Roster) Remove(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.seats[key]; s != nil {
		r.reseat(s, nil)
		delete(r.seats, key)
	}
}

func (r *Roster) reseat(s *seat, host *infrav1.ByoHost) {
	change := Change{Before: s.host, After: host}
	r.seating.put(s, host)
	if !change.Verdict() {
		return
	}
	clear(r.refusals)
	offerChanged := change.Offer()
	if !offerChanged && !change.labels() {
		return
	}
	for _, list := range r.shortlists {
		if !change.concerns(list.selects, offerChanged) {
			continue
		}
		list.seats, list.figures = slices.DeleteFunc(list.seats, func(other *seat) bool { return other == s }), nil
		if host != nil && list.selects(host) && list.demand.Fits(host) {
			at, _ := slices.BinarySearchFunc(list.seats, s, byRank)
			list.seats = slices.Insert(list.seats, at, s)
		}
	}
}

func (l *shortlist) selects(host *infrav1.ByoHost) bool {
	return selects(l.namespace, l.demand.Selector(), host)
}

func byRank(a, b *seat) int { return placement.Compare(a.host, b.host) }
