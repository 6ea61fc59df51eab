package pools

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// choiceLife ends a choice whose write neither landed nor was refused.
const choiceLife = time.Minute

// A choice stands for a claim that is being written. It keeps workers from all choosing the one best host, and counts
// against a quota. The host's next version ends it: that is either the claim, or a write that makes the claim fail.
type choice struct {
	namespace string
	until     time.Time
}

func (c choice) holds(now time.Time) bool { return now.Before(c.until) }

// Choose returns the best free host that fits a demand and that quotas allow, or nil. Then contested says whether
// another's choice is in the way, which may be dropped with no event to say so.
func (r *HostIndex) Choose(namespace string, demand placement.Demand) (host *infrav1.ByoHost, contested bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	quotas, now := r.tally(false), time.Now()
	for _, s := range r.candidates(namespace, demand).entries {
		if !s.free {
			continue
		}
		if s.chosen.holds(now) {
			contested = true
		} else if quota, _ := quotas.withholding(namespace, s); quota == "" {
			s.chosen = choice{namespace, now.Add(choiceLife)}
			return s.host, false
		}
	}
	return nil, contested
}

// ChooseAgain is for a choice that was recorded earlier, perhaps by another leader. It is false if a quota now forbids it.
func (r *HostIndex) ChooseAgain(namespace string, host *infrav1.ByoHost) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.entryOf(host)
	if s == nil || s.chosen.holds(time.Now()) && s.chosen.namespace == namespace {
		return true
	}
	quota, _ := r.tally(false).withholding(namespace, s)
	if quota == "" {
		s.chosen = choice{namespace, time.Now().Add(choiceLife)}
	}
	return quota == ""
}

// DropChoice is for a claim that is known not to have been written.
func (r *HostIndex) DropChoice(host *infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.entryOf(host); s != nil && s.host.ResourceVersion == host.ResourceVersion {
		s.chosen = choice{}
		clear(r.refusals)
	}
}

// Refusal words why Choose has no host.
func (r *HostIndex) Refusal(namespace string, demand placement.Demand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := demandKey{namespace, demand.Key()}
	if r.refusals[key] == "" {
		quotas := r.tally(false)
		r.refusals[key] = placement.Refuse(demand, hostsOf(r.labelIndex.selected(namespace, labels.Everything())), func(host *infrav1.ByoHost) placement.Reason {
			_, reason := quotas.withholding(namespace, r.entryOf(host))
			return reason
		}).String()
	}
	return r.refusals[key]
}
