package fleet

import (
	"maps"
	"slices"
	"time"
)

const (
	// writeLag is how long the API may go on showing a size that we have replaced.
	writeLag = time.Minute
	// deletionTimeout is how long a deleted machine may stay listed before it counts again.
	deletionTimeout = 15 * time.Minute
)

// writes tracks our changes to a pool that the API may not show yet. The state file holds them in this form.
type writes struct {
	// DesiredSize is from the API's last record that had no Defect.
	DesiredSize int32 `json:"desiredSize"`

	Intent *intent `json:"intent,omitempty"`
	// Deleted are the machines that VCloud has agreed to delete.
	Deleted timesByMachine `json:"deleted,omitempty"`

	// A write is pending from just before it is sent until its reply, or a later read, shows what came of it.
	PendingResize    *intent        `json:"pendingResize,omitempty"`
	PendingDeletions timesByMachine `json:"pendingDeletions,omitempty"`
	// BaseTarget is the target if no pending deletion takes effect. VCloud may lower its desired size before
	// we learn that one did, and this tells whether it has.
	BaseTarget int32 `json:"baseTarget,omitempty"`
}

func (w *writes) none() bool {
	return w.Intent == nil && len(w.Deleted) == 0 && !w.pending()
}

func (w *writes) pending() bool {
	return w.PendingResize != nil || len(w.PendingDeletions) > 0
}

// owed is how many of our deletions VCloud has yet to subtract from its desired size.
func (w *writes) owed() int32 {
	if w.Intent == nil {
		return 0
	}
	return w.Intent.Owed
}

// An intent is a desired size that follows from our writes.
type intent struct {
	Size int32 `json:"size"`
	// Owed is how many of our deletions VCloud has yet to take off its desired size.
	Owed int32 `json:"owed,omitempty"`
	// Replaced are the sizes that came before, which a lagging API may still show.
	Replaced []int32   `json:"replaced,omitempty"`
	Expires  time.Time `json:"expires"`
}

// after returns what is left of the intent once the API has shown a desired size. That is nil if it has expired, or if the
// size is the intended one or one that someone else set.
func (i *intent) after(shown int32, now time.Time) *intent {
	switch {
	case i == nil || shown == i.Size || now.After(i.Expires):
		return nil
	case shown > i.Size && shown <= i.Size+i.Owed:
		narrowed := *i
		narrowed.Owed = shown - i.Size
		return &narrowed
	case !slices.Contains(i.Replaced, shown):
		return nil
	}
	return i
}

// timesByMachine holds when each deletion was asked for. Its methods return a changed copy.
type timesByMachine map[string]time.Time

func (t timesByMachine) has(id string) bool {
	_, ok := t[id]
	return ok
}

func (t timesByMachine) with(id string, at time.Time) timesByMachine {
	next := timesByMachine{}
	maps.Copy(next, t)
	next[id] = at
	return next
}

func (t timesByMachine) without(id string) timesByMachine {
	next := maps.Clone(t)
	delete(next, id)
	return next
}

func (t timesByMachine) unexpired(now time.Time) timesByMachine {
	next := maps.Clone(t)
	maps.DeleteFunc(next, func(_ string, at time.Time) bool { return now.Sub(at) > deletionTimeout })
	return next
}
