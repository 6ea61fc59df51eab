package byomachine

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Each namespace may reword this many refusals in each period.
const (
	rewordingsPerPeriod = 20
	rewordingPeriod     = 10 * time.Second
)

// rewordings limits the writes that only bring the counts of a refusal up to date. Each change to a host alters those of
// every waiting machine, and Cluster API copies each message upwards, so with no limit they would crowd out the joins.
type rewordings struct {
	mu          sync.Mutex
	byNamespace map[string]*rate.Limiter
}

func newRewordings() *rewordings { return &rewordings{byNamespace: map[string]*rate.Limiter{}} }

// allow is false if a machine is to keep the words that it has for now.
func (r *rewordings) allow(byoMachine *infrav1.ByoMachine, ready infrav1.Condition, now time.Time) bool {
	stored := byoMachine.Status.Conditions.Get(infrav1.ReadyCondition)
	stillRefused := stored.Reason == infrav1.HostsUnavailableReason && ready.Reason == stored.Reason
	if !stillRefused || ready.Message == stored.Message {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byNamespace[byoMachine.Namespace] == nil {
		r.byNamespace[byoMachine.Namespace] = rate.NewLimiter(rate.Every(rewordingPeriod/rewordingsPerPeriod), rewordingsPerPeriod)
	}
	return r.byNamespace[byoMachine.Namespace].AllowN(now, 1)
}
