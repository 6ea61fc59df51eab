package soak_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/tests/census"
	"github.com/fromzero-dev/fromzero/tests/fixture"
)

const (
	borrower = "spot"
	// cacheLag is how far a manager on busy cores may be behind etcd.
	cacheLag = 5 * time.Second
	// leaderLease is renewed every few seconds. A gap of leaderGone is a time with no leader.
	leaderLease, leaderGone = "fromzero-manager", 10 * time.Second
)

// newBorrower describes an interruptible group over both pools, whose max the manager keeps.
func (f *fleet) newBorrower() fixture.Group {
	group := f.NewGroup(borrower, nil)
	group.Template.Spec.Template.Spec.Interruptible = true
	group.Deployment.Annotations = map[string]string{nodegroup.MinSizeKey: "0", nodegroup.LimitKey: "1000"}
	return group
}

// lendEverything has the borrower join all that the quotas allow, so that the first Machine of another group must take a host back.
func (f *fleet) lendEverything(ctx context.Context) {
	GinkgoHelper()
	allowed := len(f.hosts) - 1
	Expect(f.Scale(ctx, borrower, allowed)).To(Succeed())
	Eventually(ctx, f.Hosts).Should(WithTransform(func(hosts []infrav1.ByoHost) []infrav1.ByoHost {
		return slices.DeleteFunc(hosts, func(host infrav1.ByoHost) bool { return host.Status.State != infrav1.HostInUse })
	}, HaveLen(allowed)))
}

// lending is what the watcher needs to check who gets which host.
type lending struct {
	auditor   *census.Auditor
	renewedAt time.Time
	evictions int
}

// breached prints the host and the queue as they are now, since both will have moved on when the spec reports.
func (w *watcher) breached(b census.Breach) {
	w.violated(b.Rule, "%s: %s", b.Host, b.Detail)
	host, _ := json.Marshal(w.hosts[b.Host]) // It was decoded from JSON.
	GinkgoWriter.Printf("%s %s: %s\n", time.Now().Format(time.TimeOnly), b.Rule, host)
	for _, name := range slices.Sorted(maps.Keys(w.byoMachines)) {
		if m := w.byoMachines[name]; m.Spec.ProviderID == "" {
			ready := m.Status.Conditions.Get(infrav1.ReadyCondition)
			GinkgoWriter.Printf("  %s, made at %s, chose %v; %s: %s\n",
				name, m.CreationTimestamp.Format(time.TimeOnly), m.Spec.Claim, ready.Reason, ready.Message)
		}
	}
}

func (w *watcher) objects() census.Objects {
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(w.hosts)), func(host *infrav1.ByoHost) bool { return host.Name == "" })
	return census.Objects{
		Hosts:       hosts,
		ByoMachines: slices.Collect(maps.Values(w.byoMachines)),
		Machines:    slices.Collect(maps.Values(w.machines)),
		Quotas:      w.fleet.quotas,
	}
}

func (w *watcher) audit() { w.auditor.Observe(time.Now(), w.objects()) }

func (w *watcher) machineWritten(name string, machine *clusterv1.Machine) {
	before := w.machines[name]
	store(w.machines, name, machine)
	if before != nil && !givesWay(before) && givesWay(machine) {
		w.evictions++
		w.auditor.Evicted(time.Now(), machine)
	}
}

func givesWay(machine *clusterv1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, infrav1.GivingWayAnnotation)
}

// leaseRenewed is the auditor's clock, which so stands still while no manager leads.
func (w *watcher) leaseRenewed() {
	if time.Since(w.renewedAt) > leaderGone {
		w.auditor.Interrupt()
	}
	w.renewedAt = time.Now()
	w.auditor.Tick(w.renewedAt)
}

// Evictions counts the Machines that have given way.
func (w *watcher) Evictions() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.evictions
}
