package pools

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// A seat holds a host's latest version, and what is asked of many hosts at a time: reading that off
// thousands of them would take milliseconds.
type seat struct {
	host            *infrav1.ByoHost
	free, returning bool
	// holder is the ByoMachine whose claim the host has, unless that is ending.
	holder client.ObjectKey
}

// seating finds seats by label. It indexes a key once a selector has asked for one value of it.
type seating struct {
	all     sets.Set[*seat]
	byLabel map[string]map[string]sets.Set[*seat]
}

// put gives a seat to a version of its host, or with nil takes the seat away.
func (g *seating) put(s *seat, host *infrav1.ByoHost) {
	for key, byValue := range g.byLabel {
		if s.host != nil {
			if value := s.host.Labels[key]; byValue[value].Delete(s).Len() == 0 {
				delete(byValue, value)
			}
		}
		if host != nil {
			insert(byValue, host.Labels[key], s)
		}
	}
	if host == nil {
		g.all.Delete(s)
		return
	}
	g.all.Insert(s)
	*s = seat{host: host, free: placement.Free(host), returning: placement.Returning(host)}
	if claim := host.Spec.Claim; claim != nil && !host.Releasing() {
		s.holder = client.ObjectKey{Namespace: claim.Namespace, Name: claim.ByoMachine}
	}
}

// selected returns, in no order, the seats that a namespace reaches and a selector matches.
func (g *seating) selected(namespace string, selector labels.Selector) (seats []*seat) {
	fewest := g.all
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if value, exact := selector.RequiresExactMatch(requirement.Key()); exact {
			if labelled := g.labelled(requirement.Key(), value); labelled.Len() < fewest.Len() {
				fewest = labelled
			}
		}
	}
	for s := range fewest {
		if selects(namespace, selector, s.host) {
			seats = append(seats, s)
		}
	}
	return seats
}

func (g *seating) labelled(key, value string) sets.Set[*seat] {
	if g.byLabel[key] == nil {
		g.byLabel[key] = map[string]sets.Set[*seat]{}
		for s := range g.all {
			insert(g.byLabel[key], s.host.Labels[key], s)
		}
	}
	return g.byLabel[key][value]
}

func insert(byValue map[string]sets.Set[*seat], value string, s *seat) {
	if byValue[value] == nil {
		byValue[value] = sets.New[*seat]()
	}
	byValue[value].Insert(s)
}

func selects(namespace string, selector labels.Selector, host *infrav1.ByoHost) bool {
	return (host.Namespace == namespace || host.Shared()) && selector.Matches(labels.Set(host.Labels))
}

func hostsOf(seats []*seat) []*infrav1.ByoHost {
	hosts := make([]*infrav1.ByoHost, len(seats))
	for i, s := range seats {
		hosts[i] = s.host
	}
	return hosts
}
