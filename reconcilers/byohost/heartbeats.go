package byohost

import (
	"context"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Heartbeats decides which hosts are alive. It times the changes that it sees to each Lease on its own
// clock, so a host's clock does not matter, and it calls changed only when a verdict does.
type Heartbeats struct {
	clock   clock.WithDelayedExecution
	timeout time.Duration
	// live confirms a silence, in case it is our watch that has stopped.
	live    client.Reader
	changed func(client.ObjectKey)

	mu    sync.Mutex
	hosts map[client.ObjectKey]*record
}

type record struct {
	// renewTimes are those of the Lease beside the host and of its sharded one. Either may be renewed.
	renewTimes [2]time.Time
	// seenAt is when we saw one of them change. It is zero until then.
	seenAt  time.Time
	alive   bool
	timer   clock.Timer
	holders holders
}

// judge reports whether the host of these Leases is alive, and has several agents. On the first call there is nothing
// to time yet: one that was alive before our own outage gets a full period of grace, and any other
// only if its last renewal looks recent.
func (h *Heartbeats) judge(leases []*coordinationv1.Lease, wasAlive, wasDuplicated bool) (alive, duplicated bool) {
	key := hostOf(leases[0])
	h.mu.Lock()
	defer h.mu.Unlock()
	p, known := h.hosts[key]
	if !known {
		p = &record{}
		h.hosts[key] = p
		for _, lease := range leases {
			*p.renewTimeOf(lease) = renewTime(lease)
			wasAlive = wasAlive || h.clock.Since(renewTime(lease)).Abs() < h.timeout
		}
		if wasDuplicated {
			p.holders.duplicated = h.clock.Now()
		}
		if wasAlive {
			h.beat(key, p)
		}
	}
	for _, lease := range leases {
		h.observeLocked(lease)
	}
	return p.alive, p.holders.several(h.clock.Now(), h.timeout)
}

// Last returns when a renewal of the host's Lease was last seen, or zero. No period of grace counts as one.
func (h *Heartbeats) Last(host client.ObjectKey) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.hosts[host]; p != nil {
		return p.seenAt
	}
	return time.Time{}
}

// observe takes note of a Lease, and reports whether its host may need a new verdict.
func (h *Heartbeats) observe(lease *coordinationv1.Lease) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.observeLocked(lease)
}

func (h *Heartbeats) observeLocked(lease *coordinationv1.Lease) bool {
	key := hostOf(lease)
	p, known := h.hosts[key]
	if !known {
		return true
	}
	renewed := renewTime(lease)
	if renewed.IsZero() || renewed.Equal(*p.renewTimeOf(lease)) {
		return false
	}
	now := h.clock.Now()
	wasAlive, wasDuplicated := p.alive, p.holders.several(now, h.timeout)
	p.holders.observe(ptr.Deref(lease.Spec.HolderIdentity, ""), now, h.timeout)
	*p.renewTimeOf(lease), p.seenAt = renewed, now
	h.beat(key, p)
	return !wasAlive || wasDuplicated != p.holders.several(now, h.timeout)
}

func (h *Heartbeats) beat(key client.ObjectKey, p *record) {
	p.alive = true
	if p.timer != nil {
		p.timer.Stop()
	}
	renewed := p.renewTimes
	p.timer = h.clock.AfterFunc(h.timeout, func() { go h.expire(key, renewed) })
}

func (h *Heartbeats) expire(key client.ObjectKey, renewed [2]time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), h.timeout)
	defer cancel()
	var own, sharded coordinationv1.Lease
	outage := client.IgnoreNotFound(h.live.Get(ctx, key, &own)) != nil || client.IgnoreNotFound(h.live.Get(ctx, infrav1.ShardedLease(key), &sharded)) != nil

	h.mu.Lock()
	defer h.mu.Unlock()
	h.observeLocked(&own)
	h.observeLocked(&sharded)
	switch p := h.hosts[key]; {
	case p == nil || p.renewTimes != renewed:
	case outage:
		h.beat(key, p)
	default:
		p.alive = false
		h.changed(key)
	}
}

func (h *Heartbeats) forget(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.hosts[key]; p != nil && p.timer != nil {
		p.timer.Stop()
	}
	delete(h.hosts, key)
}

func hostOf(lease *coordinationv1.Lease) client.ObjectKey {
	return infrav1.HostOfLease(client.ObjectKeyFromObject(lease))
}

func (p *record) renewTimeOf(lease *coordinationv1.Lease) *time.Time {
	if strings.HasPrefix(lease.Namespace, infrav1.LeaseShardPrefix) {
		return &p.renewTimes[1]
	}
	return &p.renewTimes[0]
}

func renewTime(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}
