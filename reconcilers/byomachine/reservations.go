package byomachine

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// reservations keeps workers from all choosing the one best host while the cache still shows it free.
// It only saves lost races: the write on the host decides.
type reservations struct {
	mu sync.Mutex
	// versions holds the version at which each host was chosen. A newer one ends the reservation.
	versions map[types.UID]string
}

// choose reserves the best host and returns a copy of it. If there is none, contested says whether a
// reservation stood in the way.
func (r *reservations) choose(demand placement.Demand, hosts []infrav1.ByoHost) (host *infrav1.ByoHost, refusal placement.Refusal, contested bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	host, refusal = placement.Choose(demand, hosts, func(host *infrav1.ByoHost) bool {
		reserved := r.versions[host.UID] == host.ResourceVersion
		contested = contested || reserved
		return reserved
	})
	if host != nil {
		r.versions[host.UID] = host.ResourceVersion
	}
	return host.DeepCopy(), refusal, contested
}

func (r *reservations) cancel(host *infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.versions, host.UID)
}
