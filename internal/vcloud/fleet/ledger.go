package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
)

const (
	// writeLag is how long the API may go on showing a size that we have replaced.
	writeLag = time.Minute
	// deletionTimeout is how long a deleted machine may stay listed before it counts again.
	deletionTimeout = 15 * time.Minute
)

// A Phase is where a machine is in its life.
type Phase int

// The API's states are not published, so any that is not recognised counts as Creating.
const (
	Creating Phase = iota
	Running
	Deleting
)

// A ledger is what the API last said about a pool, and our own writes that it may not show yet.
// It is a value: its methods replace maps and slices and never change them, so copies are safe.
type ledger struct {
	record   api.Pool
	machines []api.Machine
	// readAt is when machines was read.
	readAt time.Time

	intent  *intent
	deleted map[string]time.Time
}

// An intent is a desired size that follows from our writes.
type intent struct {
	size int32
	// owed is how many of our deletions VCloud has yet to take off its desired size.
	owed int32
	// replaced are the sizes that came before, which a lagging API may still show.
	replaced []int32
	expires  time.Time
}

func (l *ledger) target() int32 {
	if l.intent != nil {
		return l.intent.size
	}
	return l.record.DesiredSize
}

// occupancy is the lowest desired size at which VCloud has no reason to remove a machine.
func (l *ledger) occupancy() int32 {
	return max(l.record.Occupancy(), int32(len(l.machines)))
}

func (l *ledger) phase(machine api.Machine) Phase {
	if _, deleted := l.deleted[machine.ID]; deleted {
		return Deleting
	}
	switch strings.ToLower(machine.State) {
	case "running", "active":
		return Running
	case "deleting", "terminating":
		return Deleting
	default:
		return Creating
	}
}

func (l *ledger) machine(id string) (api.Machine, bool) {
	if i := slices.IndexFunc(l.machines, func(m api.Machine) bool { return m.ID == id }); i >= 0 {
		return l.machines[i], true
	}
	return api.Machine{}, false
}

// deletionsListed reports whether a machine that we deleted is still there.
func (l *ledger) deletionsListed() bool {
	return slices.ContainsFunc(l.machines, func(m api.Machine) bool { return !l.deleted[m.ID].IsZero() })
}

// observeRecord drops the intent once the API shows it, or shows a size that someone else set.
func (l *ledger) observeRecord(record api.Pool, now time.Time) {
	l.record = record
	switch i, shown := l.intent, record.DesiredSize; {
	case i == nil:
	case shown == i.size || now.After(i.expires):
		l.intent = nil
	case shown > i.size && shown <= i.size+i.owed:
		narrowed := *i
		narrowed.owed = shown - i.size
		l.intent = &narrowed
	case !slices.Contains(i.replaced, shown):
		l.intent = nil
	}
}

func (l *ledger) observeMachines(machines []api.Machine, now time.Time) error {
	if len(machines) == 0 && l.record.Occupancy() > 0 && l.target() > 0 {
		return fmt.Errorf("the API lists no machines, yet says that the pool has %d", l.record.Occupancy())
	}
	l.machines = slices.SortedFunc(slices.Values(machines), func(a, b api.Machine) int { return cmp.Compare(a.ID, b.ID) })
	l.readAt = now
	l.deleted = maps.Clone(l.deleted)
	maps.DeleteFunc(l.deleted, func(_ string, at time.Time) bool { return now.Sub(at) > deletionTimeout })
	return nil
}

func (l *ledger) noteDeletion(machineID string, now time.Time) {
	deleted := map[string]time.Time{machineID: now}
	maps.Insert(deleted, maps.All(l.deleted))
	l.deleted = deleted
	l.intend(l.target()-1, l.owed()+1, now)
}

func (l *ledger) intend(size, owed int32, now time.Time) {
	next := intent{size: size, owed: owed, replaced: []int32{l.target() + l.owed()}, expires: now.Add(writeLag)}
	if owed > 0 {
		next.expires = now.Add(deletionTimeout)
	}
	if l.intent != nil {
		next.replaced = append(next.replaced, l.intent.replaced...)
	}
	l.intent = &next
}

func (l *ledger) owed() int32 {
	if l.intent == nil {
		return 0
	}
	return l.intent.owed
}
