package heartbeat

import (
	"slices"
	"time"
)

// maxHolders bounds what a host can make us remember.
const maxHolders = 8

// holders notices several agents on one Lease. Each agent process has its own identity, so after a restart the
// holder changes once, and with clones it keeps coming back to one that was there before.
type holders struct {
	recent []string
	// returns are the last two times that a holder came back, and duplicated is when a third followed within a period.
	returns    [2]time.Time
	duplicated time.Time
}

func (h *holders) observe(holder string, now time.Time, period time.Duration) {
	i := slices.Index(h.recent, holder)
	switch {
	case i < 0:
		h.recent = h.recent[max(0, len(h.recent)+1-maxHolders):]
	case i == len(h.recent)-1:
		return
	default:
		// Two returns prove nothing: the last request of an agent that has stopped may come between two of the next one's.
		if now.Sub(h.returns[0]) < period {
			h.duplicated = now
		}
		h.returns = [2]time.Time{h.returns[1], now}
		h.recent = slices.Delete(h.recent, i, i+1)
	}
	h.recent = append(h.recent, holder)
}

func (h *holders) several(now time.Time, period time.Duration) bool {
	return now.Sub(h.duplicated) < period
}
