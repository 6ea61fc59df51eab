// Package heartbeat follows hosts' Leases. It knows which hosts are alive, and what each last said of itself.
package heartbeat

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
)

// A Tracker times the changes that it sees to each Lease on its own clock, so a host's clock does not matter.
type Tracker struct {
	clock   clock.WithDelayedExecution
	timeout time.Duration
	// live confirms a silence, in case it is our watch that has stopped.
	live client.Reader

	mu     sync.Mutex
	hosts  map[client.ObjectKey]*record
	silent func(client.ObjectKey)
}

type record struct {
	// renewed is what we last saw of the Leases in any way, and watched what the watch last brought.
	renewed, watched renewTimes
	// heardAt is when we saw one of them move forward, or zero. The holder and the report are that renewal's.
	heardAt        time.Time
	holder, report string

	alive   bool
	timer   clock.Timer
	holders holders
}

// renewTimes are those of the Lease beside the host and of its sharded one. Either may be renewed.
type renewTimes struct{ own, sharded time.Time }

// A Liveness is what a host's heartbeats show.
type Liveness struct{ Alive, Duplicated bool }

// NewTracker returns a tracker to which a heartbeat keeps a host alive for a timeout.
func NewTracker(clock clock.WithDelayedExecution, timeout time.Duration, live client.Reader) *Tracker {
	return &Tracker{clock: clock, timeout: timeout, live: live, hosts: map[client.ObjectKey]*record{}, silent: func(client.ObjectKey) {}}
}

// OnSilence sets the function that is told of each host whose heartbeats have stopped.
func (t *Tracker) OnSilence(tell func(host client.ObjectKey)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.silent = tell
}

// Judge returns the liveness of the host of these Leases. On the first call there is nothing to time yet: one that
// was alive before our own outage gets a full period of grace, and any other only if its last renewal looks recent.
func (t *Tracker) Judge(leases []*coordinationv1.Lease, before Liveness) Liveness {
	key := HostOf(leases[0])
	t.mu.Lock()
	defer t.mu.Unlock()
	r, known := t.hosts[key]
	if !known {
		r = &record{}
		t.hosts[key] = r
		for _, lease := range leases {
			*r.renewed.of(lease) = renewTime(lease)
			before.Alive = before.Alive || t.clock.Since(renewTime(lease)).Abs() < t.timeout
		}
		if before.Duplicated {
			r.holders.duplicated = t.clock.Now()
		}
		if before.Alive {
			t.keepAlive(key, r)
		}
	}
	for _, lease := range leases {
		// Once the watch follows a Lease, the caller's copy may be older than its news, and would look like a restore.
		if r.watched.of(lease).IsZero() {
			t.observe(lease)
		}
	}
	return t.liveness(r)
}

func (t *Tracker) liveness(r *record) Liveness {
	return Liveness{Alive: r.alive, Duplicated: r.holders.several(t.clock.Now(), t.timeout)}
}

// Last returns the last heartbeat that the host was seen to send. No period of grace counts as one.
func (t *Tracker) Last(host client.ObjectKey) hoststate.Heartbeat {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.hosts[host]
	if r == nil || r.heardAt.IsZero() {
		return hoststate.Heartbeat{}
	}
	var report infrav1.HeartbeatReport
	if err := json.Unmarshal([]byte(r.report), &report); err != nil || report.Holder != r.holder {
		return hoststate.Heartbeat{At: r.heardAt}
	}
	return hoststate.Heartbeat{At: r.heardAt, HeartbeatReport: report}
}

// Observe takes note of a Lease that the watch has brought, and reports whether its host's liveness may have changed.
func (t *Tracker) Observe(lease *coordinationv1.Lease) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, known := t.hosts[HostOf(lease)]
	if !known {
		return true
	}
	before := t.liveness(r)
	t.observe(lease)
	// Only the watch has the renewals in their order. In any other, an agent that has restarted would look like two.
	if watched := r.watched.of(lease); !watched.Equal(renewTime(lease)) {
		*watched = renewTime(lease)
		r.holders.observe(holder(lease), t.clock.Now(), t.timeout)
	}
	return t.liveness(r) != before
}

func (t *Tracker) observe(lease *coordinationv1.Lease) {
	key := HostOf(lease)
	r, known := t.hosts[key]
	if !known {
		return
	}
	renewed, previous := renewTime(lease), *r.renewed.of(lease)
	if renewed.IsZero() || renewed.Equal(previous) {
		return
	}
	*r.renewed.of(lease) = renewed
	r.heardAt, r.holder, r.report = t.clock.Now(), holder(lease), lease.Annotations[infrav1.HeartbeatAnnotation]
	// A restore changes a Lease too: it puts it back, or fills in a new one. Only a step forward is the host's own.
	if previous.IsZero() || renewed.Before(previous) {
		r.heardAt = time.Time{}
	}
	t.keepAlive(key, r)
}

func (t *Tracker) keepAlive(key client.ObjectKey, r *record) {
	r.alive = true
	if r.timer != nil {
		r.timer.Stop()
	}
	renewed := r.renewed
	r.timer = t.clock.AfterFunc(t.timeout, func() { t.expire(key, renewed) })
}

func (t *Tracker) expire(key client.ObjectKey, renewed renewTimes) {
	ctx, cancel := context.WithTimeout(context.Background(), t.timeout)
	defer cancel()
	var own, sharded coordinationv1.Lease
	outage := errors.Join(
		client.IgnoreNotFound(t.live.Get(ctx, key, &own)),
		client.IgnoreNotFound(t.live.Get(ctx, infrav1.ShardedLease(key), &sharded)),
	)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.observe(&own)
	t.observe(&sharded)
	switch r := t.hosts[key]; {
	case r == nil || r.renewed != renewed:
	case outage != nil:
		t.keepAlive(key, r)
	default:
		r.alive = false
		t.silent(key)
	}
}

// Forget drops all that is known of a host.
func (t *Tracker) Forget(host client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.hosts[host]; r != nil && r.timer != nil {
		r.timer.Stop()
	}
	delete(t.hosts, host)
}

// HostOf returns the host that a Lease is for.
func HostOf(lease *coordinationv1.Lease) client.ObjectKey {
	return infrav1.HostOfLease(client.ObjectKeyFromObject(lease))
}

func (r *renewTimes) of(lease *coordinationv1.Lease) *time.Time {
	if strings.HasPrefix(lease.Namespace, infrav1.LeaseShardPrefix) {
		return &r.sharded
	}
	return &r.own
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func renewTime(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}
