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
	r, known := h.hosts[key]
	if !known {
		r = &record{}
		h.hosts[key] = r
		for _, lease := range leases {
			*r.renewTimeOf(lease) = renewTime(lease)
			wasAlive = wasAlive || h.clock.Since(renewTime(lease)).Abs() < h.timeout
		}
		if wasDuplicated {
			r.holders.duplicated = h.clock.Now()
		}
		if wasAlive {
			h.beat(key, r)
		}
	}
	for _, lease := range leases {
		h.observeLocked(lease)
	}
	return r.alive, r.holders.several(h.clock.Now(), h.timeout)
}

// Last returns when a renewal of the host's Lease was last seen, or zero. No period of grace counts as one.
func (h *Heartbeats) Last(host client.ObjectKey) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.hosts[host]; r != nil {
		return r.seenAt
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
	r, known := h.hosts[key]
	if !known {
		return true
	}
	renewed := renewTime(lease)
	if renewed.IsZero() || renewed.Equal(*r.renewTimeOf(lease)) {
		return false
	}
	now := h.clock.Now()
	wasAlive, wasDuplicated := r.alive, r.holders.several(now, h.timeout)
	r.holders.observe(ptr.Deref(lease.Spec.HolderIdentity, ""), now, h.timeout)
	*r.renewTimeOf(lease), r.seenAt = renewed, now
	h.beat(key, r)
	return !wasAlive || wasDuplicated != r.holders.several(now, h.timeout)
}

func (h *Heartbeats) beat(key client.ObjectKey, r *record) {
	r.alive = true
	if r.timer != nil {
		r.timer.Stop()
	}
	renewed := r.renewTimes
	r.timer = h.clock.AfterFunc(h.timeout, func() { go h.expire(key, renewed) })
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
	switch r := h.hosts[key]; {
	case r == nil || r.renewTimes != renewed:
	case outage:
		h.beat(key, r)
	default:
		r.alive = false
		h.changed(key)
	}
}

func (h *Heartbeats) forget(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.hosts[key]; r != nil && r.timer != nil {
		r.timer.Stop()
	}
	delete(h.hosts, key)
}

func hostOf(lease *coordinationv1.Lease) client.ObjectKey {
	return infrav1.HostOfLease(client.ObjectKeyFromObject(lease))
}

func (r *record) renewTimeOf(lease *coordinationv1.Lease) *time.Time {
	if strings.HasPrefix(lease.Namespace, infrav1.LeaseShardPrefix) {
		return &r.renewTimes[1]
	}
	return &r.renewTimes[0]
}

func renewTime(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}
