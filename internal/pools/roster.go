// Package pools gathers what decisions need: group, template and hosts. It only reads.
package pools

import (
	"slices"
	"sync"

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
	shortlists map[shortlistKey]*shortlist
}

// A seat holds a host's latest version, so that a change of standing touches no shortlist.
type seat struct{ host *infrav1.ByoHost }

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
	r := &Roster{seats: map[client.ObjectKey]*seat{}, shortlists: map[shortlistKey]*shortlist{}}
	for i := range hosts {
		r.Store(&hosts[i])
	}
	return r
}

// Hosts returns the hosts that machines in a namespace may claim: its own, and the shared ones.
func (r *Roster) Hosts(namespace string) []*infrav1.ByoHost {
	return r.filter(func(host *infrav1.ByoHost) bool { return reaches(namespace, host) })
}

func (r *Roster) filter(keep func(*infrav1.ByoHost) bool) (hosts []*infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.seats {
		if keep(s.host) {
			hosts = append(hosts, s.host)
		}
	}
	return hosts
}

// Best returns the best host that fits a demand and is accepted, or nil. One call runs at a time.
func (r *Roster) Best(namespace string, demand placement.Demand, accept func(*infrav1.ByoHost) bool) *infrav1.ByoHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.shortlist(namespace, demand).seats {
		if accept(s.host) {
			return s.host
		}
	}
	return nil
}

// Measure is capacity.OfHosts for the hosts that fit a demand.
func (r *Roster) Measure(namespace string, demand placement.Demand) (capacity.Figures, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := r.shortlist(namespace, demand)
	if list.figures == nil {
		hosts := make([]*infrav1.ByoHost, len(list.seats))
		for i, s := range list.seats {
			hosts[i] = s.host
		}
		list.figures = &capacity.Figures{}
		*list.figures, list.measured = capacity.OfHosts(hosts)
	}
	return *list.figures, list.measured
}

func (r *Roster) shortlist(namespace string, demand placement.Demand) *shortlist {
	key := shortlistKey{namespace, demand.Key()}
	if list := r.shortlists[key]; list != nil {
		return list
	}
	list := &shortlist{namespace: namespace, demand: demand}
	for _, s := range r.seats {
		if list.selects(s.host) && demand.Fits(s.host) {
			list.seats = append(list.seats, s)
		}
	}
	slices.SortFunc(list.seats, func(a, b *seat) int { return placement.Compare(a.host, b.host) })
	if len(r.shortlists) == maxShortlists {
		clear(r.shortlists)
	}
	r.shortlists[key] = list
	return list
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
	var moved []*shortlist
	if offerChanged := change.Offer(); offerChanged || change.labels() {
		for _, list := range r.shortlists {
			if change.concerns(list.selects, offerChanged) {
				moved = append(moved, list)
			}
		}
	}
	for _, list := range moved {
		list.seats, list.figures = slices.DeleteFunc(list.seats, func(other *seat) bool { return other == s }), nil
	}
	s.host = host
	for _, list := range moved {
		if host != nil && list.selects(host) && list.demand.Fits(host) {
			at, _ := slices.BinarySearchFunc(list.seats, s, func(a, b *seat) int { return placement.Compare(a.host, b.host) })
			list.seats = slices.Insert(list.seats, at, s)
		}
	}
}

func (l *shortlist) selects(host *infrav1.ByoHost) bool {
	return reaches(l.namespace, host) && l.demand.Selects(host)
}

func reaches(namespace string, host *infrav1.ByoHost) bool {
	return host.Namespace == namespace || host.Shared()
}
