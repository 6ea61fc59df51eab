package pools

import (
	"cmp"
	"slices"
	"time"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// SetQuotas replaces every quota. It returns the hosts that the old ones or the new ones cover.
func (r *HostIndex) SetQuotas(stored []infrav1.ByoHostQuota) (concerned []*infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quotas = nil
	for i := range stored {
		r.quotas = append(r.quotas, placement.NewQuota(&stored[i]))
	}
	slices.SortFunc(r.quotas, func(a, b *placement.Quota) int { return cmp.Compare(a.Name, b.Name) })
	clear(r.byDemand)
	clear(r.refusals)
	for s := range r.labelIndex.all {
		before := s.quotas
		if s.quotas = r.quotasOver(s.host); len(before)+len(s.quotas) > 0 {
			concerned = append(concerned, s.host)
		}
	}
	return concerned
}

func (r *HostIndex) quotasOver(host *infrav1.ByoHost) (quotas []*placement.Quota) {
	for _, quota := range r.quotas {
		if host != nil && quota.Covers(host) {
			quotas = append(quotas, quota)
		}
	}
	return quotas
}

// Serves reports whether every quota over a host lists a namespace.
func (r *HostIndex) Serves(namespace string, host *infrav1.ByoHost) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (&entry{quotas: r.quotasOver(host)}).serves(namespace)
}

func (s *entry) serves(namespace string) bool {
	return !slices.ContainsFunc(s.quotas, func(quota *placement.Quota) bool { return !quota.Lists(namespace) })
}

// Usage returns how the hosts of a quota stand.
func (r *HostIndex) Usage(stored *infrav1.ByoHostQuota) *placement.Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	quota := placement.NewQuota(stored)
	return r.tally(false).count(quota, func(s *entry) bool { return quota.Covers(s.host) })
}

// A tally is the usage of each quota, counted when it is first needed. Its user holds the index's lock.
type tally struct {
	index *HostIndex
	// soon counts a host that is being released as free.
	soon   bool
	usages map[*placement.Quota]*placement.Usage
}

func (r *HostIndex) tally(soon bool) *tally {
	return &tally{index: r, soon: soon, usages: map[*placement.Quota]*placement.Usage{}}
}

func (t *tally) usage(quota *placement.Quota) *placement.Usage {
	if t.usages[quota] == nil {
		t.usages[quota] = t.count(quota, func(s *entry) bool { return slices.Contains(s.quotas, quota) })
	}
	return t.usages[quota]
}

func (t *tally) count(quota *placement.Quota, covered func(*entry) bool) *placement.Usage {
	usage, now := &placement.Usage{Quota: quota, Used: map[string]int32{}}, time.Now()
	for s := range t.index.labelIndex.labelled(infrav1.SharedLabel, "true") {
		if !covered(s) {
			continue
		}
		switch usage.Hosts++; {
		case s.chosen.holds(now):
			usage.Used[s.chosen.namespace]++
		case s.free, s.returning && t.soon:
			usage.Free++
		case s.user != "":
			usage.Used[s.user]++
		}
	}
	return usage
}

// withholding returns the quota that keeps a host from a namespace, and its reason. The name is empty if none does.
func (t *tally) withholding(namespace string, s *entry) (string, placement.Reason) {
	for _, quota := range s.quotas {
		if available, reason := t.usage(quota).Available(namespace); available == 0 {
			return quota.Name, reason
		}
	}
	return "", placement.Reason{}
}

// take counts up to limit of the hosts as the namespace's. It returns how many it could, and a quota that kept one back.
func (t *tally) take(namespace string, entries []*entry, limit int) (taken int, withheldBy string) {
	// Those under no quota go first, so that no more of a quota is used than must be.
	for _, underQuota := range []bool{false, true} {
		for _, s := range entries {
			if taken == limit || underQuota != (len(s.quotas) > 0) {
				continue
			}
			if quota, _ := t.withholding(namespace, s); quota != "" {
				withheldBy = quota
				continue
			}
			for _, quota := range s.quotas {
				t.usage(quota).Take(namespace)
			}
			taken++
		}
	}
	return taken, withheldBy
}

// claimable returns how many of some free hosts a namespace could claim, and a quota that keeps the rest from it.
func (r *HostIndex) claimable(namespace string, hosts []*infrav1.ByoHost) (int, string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.quotas) == 0 {
		return len(hosts), ""
	}
	var entries []*entry
	for _, host := range hosts {
		if s := r.entryOf(host); s != nil {
			entries = append(entries, s)
		}
	}
	return r.tally(false).take(namespace, entries, len(entries))
}
