package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/simulation/memapi"
	"github.com/fromzero-dev/fromzero/tests/simulation/vtime"
)

// Options describe one history.
type Options struct {
	Seed  uint64
	Hosts int
	// Events happen at random for the Duration. The fleet is then left to recover, and is checked.
	Events   []Event
	Duration time.Duration
	// Unattended has the operator come only to a host that the product has given up on.
	Unattended bool
	// Repair has the power policy ask for repairs.
	Repair bool
	// Faultless says that the events break nothing, so that a reservation must be met in time.
	Faultless bool
	// Dir gets the hosts' disks.
	Dir string
}

// Counts says how often each kind of thing happened.
type Counts map[string]int

// A World is everything that is simulated.
type World struct {
	lending

	ctx      context.Context
	random   *rand.Rand
	timeline *vtime.Timeline
	// clock is for what never stops.
	clock *vtime.Process

	// clusterMadeAt is the time of the last restore into a new cluster.
	clusterMadeAt time.Time
	// api is the management cluster's.
	api        *memapi.Server
	backups    []backup
	manager    *manager
	clusterAPI *clusterAPI
	hosts      []*host
	teams      []*team
	pace       pace
	// inspect sees each write to the management cluster but a heartbeat.
	inspect func(memapi.Change)

	managerOutage, apiOutage fault
	// ended holds each claim whose Node may be stopped.
	ended map[string]bool
	// poweredOnAt is when the product last switched a host on.
	poweredOnAt time.Time

	counts  Counts
	history []entry
	failure error
}

// Run plays one history. An error is a broken promise, with what led to it.
func Run(ctx context.Context, options Options) (Counts, error) {
	disks, err := os.MkdirTemp(options.Dir, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(disks)
	options.Dir = disks
	w, err := newWorld(ctx, options.Seed, variedPace)
	if err == nil {
		err = w.startHistory(options)
	}
	if err != nil {
		return nil, fmt.Errorf("making the fleet: %w", err)
	}
	w.wait(longestBoot) // The hosts boot.
	w.play(slices.Concat(options.Events, lendingEvents), options.Duration)
	w.checkRecovery()
	return w.counts, w.failure
}

// newWorld has no hosts and no teams yet.
func newWorld(ctx context.Context, seed uint64, pace pace) (*World, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	w := &World{
		ctx:      ctx,
		random:   rand.New(rand.NewPCG(seed, 0)),
		pace:     pace,
		timeline: vtime.New(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)),
		ended:    map[string]bool{},
		counts:   Counts{},
	}
	w.clock = w.timeline.Start()
	w.api = memapi.NewServer(scheme, w.clock)
	w.clusterAPI = newClusterAPI(w)
	return w, nil
}

// start sets the controllers to work on what has been stored.
func (w *World) start(inspect func(memapi.Change)) {
	w.inspect = inspect
	w.api.Watch(w.onChange)
	w.clusterAPI.resync()
	w.startManager()
}

func (w *World) startHistory(options Options) error {
	if err := w.addFleet(options); err != nil {
		return err
	}
	w.backUp()
	w.startAudit(options)
	w.start(func(change memapi.Change) {
		w.witness(change)
		w.audit(change)
		if w.random.IntN(backupChance) == 0 {
			w.backUp()
		}
	})
	w.clock.Repeat(func() time.Duration { return w.between(20*time.Minute, time.Hour) }, w.answerPages)
	if !options.Unattended {
		w.clock.Repeat(func() time.Duration { return w.between(20*time.Minute, time.Hour) }, w.answerAlerts)
	}
	return nil
}

// onChange tells everyone who watches the management cluster.
func (w *World) onChange(change memapi.Change) {
	w.manager.onChange(change)
	if _, isHeartbeat := change.Object().(*coordinationv1.Lease); isHeartbeat {
		return
	}
	w.clusterAPI.onChange(change)
	w.inspect(change)
	if object, ok := change.After.(*infrav1.ByoHost); ok {
		w.host(object.Name).syncSoon()
	}
}

// play lets the events happen for a while.
func (w *World) play(events []Event, duration time.Duration) {
	chance := w.timeline.Start()
	defer chance.Stop()
	for _, event := range events {
		delay := func() time.Duration { return time.Duration(w.random.ExpFloat64() * float64(event.Every)) }
		chance.Repeat(delay, func() {
			w.counts[event.Name]++
			event.Happen(w)
		})
	}
	w.wait(duration)
}

// wait lets time pass, unless a check has failed.
func (w *World) wait(duration time.Duration) {
	end := w.clock.Now().Add(duration)
	for w.failure == nil && w.timeline.Step(end) {
		continue
	}
}

// A span is the least and the most that something takes.
type span struct{ least, most time.Duration }

// A pace is how long hosts take to boot, then to register a Node, and then to offer their GPUs.
type pace struct{ boot, register, devices span }

var variedPace = pace{
	boot:     span{shortestBoot, longestBoot},
	register: span{3 * time.Second, 90 * time.Second},
	devices:  span{10 * time.Second, 4 * time.Minute},
}

func (w *World) within(s span) time.Duration { return w.between(s.least, s.most) }

// between returns a random duration.
func (w *World) between(least, most time.Duration) time.Duration {
	if least == most {
		return least
	}
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

// pick returns a random item.
func pick[T any](w *World, items []T) T { return items[w.random.IntN(len(items))] }

// A fault is something that is wrong for a while. It counts its causes, which may overlap.
type fault int

func (f fault) active() bool { return f > 0 }

// inflict begins a fault, and ends it after a time. It calls each function at both moments.
func (w *World) inflict(f *fault, duration time.Duration, onChange ...func()) {
	change := func(by fault) {
		*f += by
		for _, tell := range onChange {
			tell()
		}
	}
	change(1)
	w.clock.AfterFunc(duration, func() { change(-1) })
}
