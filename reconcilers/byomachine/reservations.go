package byomachine

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// reservations keeps workers from all choosing the one best host while the cache still shows it free.
// It only saves lost races: the write on the host decides.
type reservations struct {
	mu sync.Mutex
	// versions holds the version at which each host was chosen. A newer one ends the reservation.
	versions map[types.UID]string
}

// reserve is false if another worker has this version of the host.
func (r *reservations) reserve(host *infrav1.ByoHost) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.versions[host.UID] == host.ResourceVersion
	r.versions[host.UID] = host.ResourceVersion
	return !taken
}

func (r *reservations) cancel(host *infrav1.ByoHost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.versions, host.UID)
}
