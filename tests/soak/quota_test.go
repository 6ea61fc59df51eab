package soak_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/fixture"
)

const overQuota = "a claim breaks a quota"

// limitByQuota keeps one host of each pool from the fleet: in pool a by a max, and in pool b by another team's
// reservation, which only an interruptible Machine may borrow. The quotas do not list the neighbour's namespace, and only
// that keeps it from claiming the shared hosts.
func (f *fleet) limitByQuota(ctx context.Context) {
	f.quotas = []*infrav1.ByoHostQuota{
		fixture.Quota("a", map[string]string{poolLabel: "a"}, infrav1.NamespaceQuota{Name: f.Namespace, Max: new(int32(*poolSize - 1))}),
		fixture.Quota("b", map[string]string{poolLabel: "b"}, infrav1.NamespaceQuota{Name: f.Namespace},
			infrav1.NamespaceQuota{Name: "another-team", Reserved: 1, Lend: 1}),
	}
	for _, quota := range f.quotas {
		Expect(management.Client.Create(ctx, quota)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return management.Client.Delete(ctx, quota) })
	}
}

// mayBorrow reports whether a Machine may have the one host that a pool's quota keeps from the others.
func mayBorrow(pool string, interruptible bool) bool { return pool == "b" && interruptible }

// checkQuota checks a new claim. It leaves out those that are being released, and those that a restore has brought back
// over another claim's Node.
func (w *watcher) checkQuota(claimed *infrav1.ByoHost) {
	held, pool := 0, claimed.Labels[poolLabel]
	for _, host := range w.hosts {
		claim := host.Spec.Claim
		counts := claim != nil && !host.Releasing() && !host.UnderOtherClaim()
		if counts && host.Labels[poolLabel] == pool && !mayBorrow(pool, claim.Interruptible) {
			held++
		}
	}
	if claimed.Shared() && !claimed.Releasing() && held >= *poolSize {
		w.violated(overQuota, "with %s the fleet holds all %d hosts of its pool", claimed.Name, held)
	}
}
