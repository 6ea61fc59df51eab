// Package fleet keeps a cluster's node pools in memory and resizes them.
//
// Refresh and the writes talk to the API. Everything else answers from memory, so the cost of
// an autoscaler loop does not grow with the number of nodes.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
	"github.com/fromzero-dev/fromzero/internal/vcloud/template"
)

// The kinds of failure that a caller may want to tell from a failed request.
var (
	ErrUnknownPool = errors.New("no such pool is scaled")
	ErrRefused     = errors.New("refused")
)

// The defaults of Options.
const (
	DefaultTTL      = 30 * time.Second
	DefaultMaxStale = 5 * time.Minute
)

// Options configures a Fleet. The zero value works.
type Options struct {
	Selection Selection
	Overrides template.Overrides
	// TTL is how long data is used before it is read again.
	TTL time.Duration
	// MaxStale is the age up to which data is used when it cannot be read again.
	MaxStale time.Duration
	// Journal is in memory only, if nil.
	Journal *Journal
	Clock   clock.PassiveClock
	Metrics prometheus.Registerer
}

// A Fleet is safe for concurrent use.
type Fleet struct {
	api     *api.Client
	options Options
	metrics metrics

	refreshing *semaphore.Weighted

	mu       sync.RWMutex
	listedAt time.Time
	listErr  error
	pools    map[string]*pool
	// poolByMachine maps machine ids to pool ids.
	poolByMachine map[string]string
	// loop counts the calls of Refresh, and so the autoscaler's loops.
	loop int
}

type pool struct {
	id string
	// lock is held from a read of the pool to the last write that rests on it.
	lock *semaphore.Weighted
	// state is replaced under Fleet.mu, and only by the holder of lock.
	state state
}

type state struct {
	view
	bounds   Bounds
	template *corev1.Node
	// unscalable says why the pool cannot be scaled however fresh its data is.
	unscalable error
	// readErr is why the last read of its machines failed.
	readErr error
	// revision counts the updates. A record in a list of pools is stale if this changed while the list was in flight.
	revision int
	// skippedLoop is the loop in which Groups leaves the pool out.
	skippedLoop int
}

// A Group is a pool as the autoscaler sees it.
type Group struct {
	ID, Name string
	Bounds
	Target int32
	// Template is shared: do not change it.
	Template *corev1.Node
}

// A Machine is a member of a pool.
type Machine struct {
	ID    string
	Phase Phase
}

// New returns a Fleet that knows nothing until the first Refresh.
func New(client *api.Client, options Options) *Fleet {
	options.TTL = cmp.Or(options.TTL, DefaultTTL)
	options.MaxStale = cmp.Or(options.MaxStale, DefaultMaxStale)
	options.Journal = cmp.Or(options.Journal, &Journal{})
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	f := &Fleet{
		api:           client,
		options:       options,
		refreshing:    semaphore.NewWeighted(1),
		listErr:       errors.New("it has not been asked yet"),
		pools:         map[string]*pool{},
		poolByMachine: map[string]string{},
	}
	f.metrics = newMetrics(f)
	return f
}

// Groups returns the pools that can be scaled now, in the order of their ids.
//
// One group without a template or a list of machines would stop the autoscaler from scaling
// any other, so such a pool is withheld.
func (f *Fleet) Groups() ([]Group, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if err := f.outage(); err != nil {
		return nil, err
	}
	var groups []Group
	for _, id := range slices.Sorted(maps.Keys(f.pools)) {
		if s := &f.pools[id].state; f.withheld(s) == nil && s.skippedLoop != f.loop {
			groups = append(groups, s.group())
		}
	}
	return groups, nil
}

// Group returns one pool, or why it is withheld.
func (f *Fleet) Group(id string) (Group, error) {
	_, s, err := f.lookup(id)
	return s.group(), err
}

// GroupOf returns a machine's pool, or false if it is in none that can be scaled.
func (f *Fleet) GroupOf(machineID string) (Group, bool, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if err := f.outage(); err != nil {
		return Group{}, false, err
	}
	id, found := f.poolByMachine[machineID]
	f.metrics.countLookup(found)
	p := f.pools[id]
	if !found || p == nil || f.withheld(&p.state) != nil {
		return Group{}, false, nil
	}
	return p.state.group(), true, nil
}

// Machines returns a pool's machines.
func (f *Fleet) Machines(id string) ([]Machine, error) {
	_, s, err := f.lookup(id)
	if err != nil {
		return nil, err
	}
	machines := make([]Machine, len(s.machines))
	for i, machine := range s.machines {
		machines[i] = Machine{ID: machine.ID, Phase: s.phase(machine)}
	}
	return machines, nil
}

func (f *Fleet) lookup(id string) (*pool, state, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if err := f.outage(); err != nil {
		return nil, state{}, err
	}
	p, found := f.pools[id]
	if !found {
		return nil, state{}, fmt.Errorf("%w: %q", ErrUnknownPool, id)
	}
	if err := f.withheld(&p.state); err != nil {
		return nil, state{}, fmt.Errorf("pool %q is withheld: %w", id, err)
	}
	return p, p.state, nil
}

// outage returns an error once the list of pools is too old to use. The caller holds mu.
func (f *Fleet) outage() error {
	if f.listErr != nil && f.tooOld(f.listedAt) {
		return fmt.Errorf("the VCloud API has given no recent list of pools: %w", f.listErr)
	}
	return nil
}

// withheld returns why a pool is hidden from the autoscaler, or nil if it is not.
func (f *Fleet) withheld(s *state) error {
	if s.unscalable == nil && s.readErr != nil && f.tooOld(s.readAt) {
		return fmt.Errorf("the VCloud API has given no recent list of its machines: %w", s.readErr)
	}
	return s.unscalable
}

func (f *Fleet) tooOld(readAt time.Time) bool {
	return f.options.Clock.Since(readAt) > f.options.MaxStale
}

// unconfirmed reports whether the outcome of one of our writes has still to be seen.
func (s *state) unconfirmed() bool {
	return s.pending() || s.owed() > 0
}

func (s *state) group() Group {
	return Group{ID: s.record.ID, Name: s.record.Name, Bounds: s.bounds, Target: s.target(), Template: s.template}
}

// update runs edit on a copy of the pool's state under the pool's lock. It publishes and saves the copy even if edit fails.
func (f *Fleet) update(ctx context.Context, p *pool, edit func(*state) error) error {
	if err := p.lock.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for another call on the pool: %w", err)
	}
	defer p.lock.Release(1)
	s := p.state
	err := edit(&s)
	f.publish(p, s)
	f.options.Journal.save(ctx, p.id, s.writes)
	return err
}

func (f *Fleet) publish(p *pool, next state) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.EqualFunc(p.state.machines, next.machines, sameMachine) {
		f.unindexMachines(p)
		for _, machine := range next.machines {
			f.poolByMachine[machine.ID] = p.id
		}
		f.metrics.rebuilds.WithLabelValues(p.id).Inc()
	}
	next.revision++
	p.state = next
}

// unindexMachines removes a pool's machines from poolByMachine. The caller holds mu.
func (f *Fleet) unindexMachines(p *pool) {
	for _, machine := range p.state.machines {
		if f.poolByMachine[machine.ID] == p.id {
			delete(f.poolByMachine, machine.ID)
		}
	}
}

func sameMachine(a, b api.Machine) bool {
	return a.ID == b.ID
}
