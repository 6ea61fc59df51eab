package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reason says why a host was passed over, worded for one host and for several.
type Reason struct{ one, several string }

func is(state string) Reason  { return Reason{state, state} }
func has(fault string) Reason { return Reason{"has " + fault, "have " + fault} }

var (
	available      = Reason{}
	notSelected    = Reason{"does not match the selector", "do not match the selector"}
	claimed        = is("claimed")
	beingReleased  = is("being released")
	beingDeleted   = is("being deleted")
	cordoned       = is("cordoned")
	quarantined    = is("quarantined")
	degraded       = is("degraded")
	failsPreflight = Reason{"fails its preflight", "fail their preflight"}
	setAside       = is("set aside after a failure")
	cannotWake     = is("cannot be switched on")
	noHeartbeat    = has("no heartbeat")
)

// Refusal counts the hosts that were passed over, by reason.
type Refusal map[Reason]int

// String words the counts as the scheduler does, the largest first.
func (r Refusal) String() string {
	reasons := slices.SortedFunc(maps.Keys(r), func(a, b Reason) int {
		return cmp.Or(cmp.Compare(r[b], r[a]), cmp.Compare(a.one, b.one))
	})
	total := 0
	counts := make([]string, 0, len(reasons))
	for _, reason := range reasons {
		words := reason.several
		if r[reason] == 1 {
			words = reason.one
		}
		total += r[reason]
		counts = append(counts, fmt.Sprintf("%d %s", r[reason], words))
	}
	if total == 0 {
		return "0/0 hosts available: none is enrolled in this namespace"
	}
	return fmt.Sprintf("0/%d hosts available: %s", total, strings.Join(counts, ", "))
}
