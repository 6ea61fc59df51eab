package allocate

import "slices"

// A contest is the hosts that some queues vie for, directly or through other queues. Shares are measured over all of them,
// or a group would win turns by selecting fewer.
type contest struct {
	quotas []*Quota
	// holds counts, by namespace, the hosts that are under no quota.
	holds map[string]int32
}

// enter puts each queue in its contest.
func (l *ledger) enter(queues []*queue) {
	firstToWant := map[*Host]*queue{}
	for i, q := range queues {
		q.quotas, q.contest = nil, &contest{holds: map[string]int32{}}
		for _, host := range q.Hosts {
			q.quotas = union(q.quotas, host.Quotas)
			switch rival := firstToWant[host]; {
			case rival == nil:
				firstToWant[host] = q
				l.count(q.contest, host)
			case rival.contest != q.contest:
				q.contest.absorb(rival.contest, queues[:i])
			}
		}
	}
}

func (l *ledger) count(c *contest, host *Host) {
	c.quotas = union(c.quotas, host.Quotas)
	if user, held := l.userOf(host); held && len(host.Quotas) == 0 {
		c.holds[user.Namespace]++
	}
}

// absorb takes over another contest's hosts, and those of the queues that were in it.
func (c *contest) absorb(other *contest, queues []*queue) {
	c.quotas = union(c.quotas, other.quotas)
	for namespace, holds := range other.holds {
		c.holds[namespace] += holds
	}
	for _, q := range queues {
		if q.contest == other {
			q.contest = c
		}
	}
}

// surplus is how many hosts a namespace holds beyond its reservation. Its share is that reservation and an equal part of
// the rest, so the least surplus is the furthest below.
func (l *ledger) surplus(q *queue) int32 {
	surplus := q.contest.holds[q.Namespace]
	for _, quota := range q.contest.quotas {
		surplus += l.used[share{quota, q.Namespace}].all - quota.shareOf(q.Namespace).Reserved
	}
	return surplus
}

func union(quotas, more []*Quota) []*Quota {
	for _, quota := range more {
		if !slices.Contains(quotas, quota) {
			quotas = append(quotas, quota)
		}
	}
	return quotas
}
