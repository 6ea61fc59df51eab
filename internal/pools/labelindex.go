package pools

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// An entry holds a host's latest version, and what is asked of many hosts at a time: reading that off
// thousands of them would take milliseconds.
type entry struct {
	// key has the namespace too, since two namespaces may each have a host of one name.
	key             string
	host            *infrav1.ByoHost
	free, returning bool
	// holder is the ByoMachine whose claim the host has, unless that is ending. The word of a host that the machine
	// could not have claimed does not count.
	holder client.ObjectKey
	// user is the namespace that the host counts against. A quarantined one counts against none, since that may last.
	user   string
	quotas []*placement.Quota
	chosen choice
}

// labelIndex finds entries by label. It indexes a key once a selector has asked for one value of it.
type labelIndex struct {
	all     sets.Set[*entry]
	byLabel map[string]map[string]sets.Set[*entry]
}

// put stores a version of a host in its entry, or with nil removes the entry.
func (g *labelIndex) put(s *entry, host *infrav1.ByoHost) {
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
	// A resync brings the same version again.
	if s.host == nil || s.host.ResourceVersion != host.ResourceVersion {
		s.chosen = choice{}
	}
	*s = entry{key: s.key, host: host, free: placement.Free(host), returning: placement.Returning(host), chosen: s.chosen}
	if host.HeldByEarlierProvider() {
		s.user = lifecycle.EarlierClaimant(host).Namespace
	} else if host.Spec.Claim != nil && host.Status.State != infrav1.HostQuarantined {
		s.user = host.Spec.Claim.Namespace
	}
	if claim := host.Spec.Claim; claim != nil && !host.Releasing() && lifecycle.MayClaim(claim.Namespace, host) {
		s.holder = client.ObjectKey{Namespace: claim.Namespace, Name: claim.ByoMachine}
	}
}

// selected returns, in no order, the entries that a namespace reaches and a selector matches.
func (g *labelIndex) selected(namespace string, selector labels.Selector) (entries []*entry) {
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
			entries = append(entries, s)
		}
	}
	return entries
}

func (g *labelIndex) labelled(key, value string) sets.Set[*entry] {
	if g.byLabel[key] == nil {
		g.byLabel[key] = map[string]sets.Set[*entry]{}
		for s := range g.all {
			insert(g.byLabel[key], s.host.Labels[key], s)
		}
	}
	return g.byLabel[key][value]
}

func insert(byValue map[string]sets.Set[*entry], value string, s *entry) {
	if byValue[value] == nil {
		byValue[value] = sets.New[*entry]()
	}
	byValue[value].Insert(s)
}

func selects(namespace string, selector labels.Selector, host *infrav1.ByoHost) bool {
	return lifecycle.MayClaim(namespace, host) && selector.Matches(labels.Set(host.Labels))
}

func hostsOf(entries []*entry) []*infrav1.ByoHost {
	hosts := make([]*infrav1.ByoHost, len(entries))
	for i, s := range entries {
		hosts[i] = s.host
	}
	return hosts
}
