package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

func TestHeartbeats(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Heartbeats")
}

// asyncClock runs a timer's function in a goroutine, as the real clock does. The fake one would run it under its own lock.
type asyncClock struct{ *clocktesting.FakeClock }

func (c asyncClock) AfterFunc(delay time.Duration, run func()) clock.Timer {
	return c.FakeClock.AfterFunc(delay, func() { go run() })
}

// leaseReader is an API server that holds one Lease, or cannot be reached.
type leaseReader struct {
	client.Reader

	lease *coordinationv1.Lease
}

func (r *leaseReader) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	lease, ok := into.(*coordinationv1.Lease)
	if !ok || r.lease == nil {
		return errors.New("connection refused")
	}
	r.lease.DeepCopyInto(lease)
	return nil
}

var _ = Describe("A host's liveness", func() {
	const timeout = 2 * time.Minute
	var (
		clock   *clocktesting.FakeClock
		api     *leaseReader
		h       *Tracker
		changed chan client.ObjectKey
	)
	renewed := func(ago time.Duration) *coordinationv1.Lease {
		api.lease = &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: "a"},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(clock.Now().Add(-ago)))},
		}
		return api.lease
	}
	alive := func(lease *coordinationv1.Lease, wasAlive bool) bool {
		return h.Judge([]*coordinationv1.Lease{lease}, Liveness{Alive: wasAlive}).Alive
	}
	BeforeEach(func() {
		clock, api, changed = clocktesting.NewFakeClock(time.Now()), &leaseReader{}, make(chan client.ObjectKey, 1)
		h = NewTracker(asyncClock{clock}, timeout, api)
		h.OnSilence(func(key client.ObjectKey) { changed <- key })
	})

	It("runs on our clock, whatever the host's says, and a heartbeat wakes nobody", func() {
		Expect(alive(renewed(time.Hour), false)).To(BeFalse())
		clock.Step(time.Second)
		Expect(h.Observe(renewed(time.Hour))).To(BeTrue(), "it has come to life")
		clock.Step(timeout - time.Second)
		Expect(h.Observe(renewed(time.Hour))).To(BeFalse())
		Expect(h.Last(client.ObjectKey{Name: "a"}).At).To(Equal(clock.Now()))
		clock.Step(timeout - time.Second)
		Expect(alive(api.lease, true)).To(BeTrue())
		clock.Step(time.Second)
		Eventually(changed).Should(Receive())
		Expect(alive(api.lease, true)).To(BeFalse())
	})

	It("has a full period of grace after our restart, if the host was alive", func() {
		Expect(alive(renewed(time.Hour), true)).To(BeTrue())
		Expect(h.Last(client.ObjectKey{Name: "a"})).To(BeZero())
		clock.Step(timeout)
		Eventually(changed).Should(Receive())
	})

	renewedBy := func(holder string) *coordinationv1.Lease {
		clock.Step(timeout / 8)
		lease := renewed(0)
		lease.Spec.HolderIdentity = &holder
		return lease
	}
	duplicated := func(lease *coordinationv1.Lease) bool {
		return h.Judge([]*coordinationv1.Lease{lease}, Liveness{Alive: true}).Duplicated
	}

	DescribeTable("has several agents only while they take turns", func(turns string, want bool) {
		alive(renewed(0), false)
		for _, holder := range turns {
			h.Observe(renewedBy(string(holder)))
		}
		Expect(duplicated(api.lease)).To(Equal(want))
	},
		Entry("two clones", "ababa", true),
		Entry("three clones", "abcabc", true),
		Entry("an agent that keeps restarting", "abcdefghijkl", false),
		Entry("a restart, after which the old agent's last request arrives", "ababb", false),
		Entry("an upgrade and its rollback", "aabbaa", false),
		Entry("a clone that was stopped a period ago", "abababbbbbbbbb", false),
	)

	DescribeTable("has one agent after a restart", func(meanwhile func(old *coordinationv1.Lease)) {
		alive(renewed(0), false)
		old := renewedBy("a")
		h.Observe(old)
		for range 3 {
			h.Observe(renewedBy("b"))
			meanwhile(old)
		}
		Expect(duplicated(api.lease)).To(BeFalse())
	},
		Entry("although passes have read the old agent's Lease", func(old *coordinationv1.Lease) { alive(old, true) }),
		Entry("although the Lease that it no longer renews is edited", func(old *coordinationv1.Lease) {
			sharded := old.DeepCopy()
			key := infrav1.ShardedLease(client.ObjectKeyFromObject(old))
			sharded.Namespace, sharded.Name = key.Namespace, key.Name
			h.Observe(sharded)
		}),
	)

	It("begins with a heartbeat that the watch brought before the first pass had ended", func() {
		blank, first := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, renewed(0)
		Expect(h.Observe(first)).To(BeTrue(), "another pass is due")
		Expect(alive(blank, false)).To(BeFalse())
		Expect(alive(first, false)).To(BeTrue())
	})

	DescribeTable("does not end", func(meanwhile func()) {
		seen := renewed(0)
		Expect(alive(seen, false)).To(BeTrue())
		clock.Step(time.Minute)
		meanwhile()
		clock.Step(time.Minute)
		Eventually(clock.HasWaiters).Should(BeTrue(), "a new period has begun")
		Expect(changed).NotTo(Receive())
	},
		Entry("when only our watch has missed the renewals", func() { renewed(0) }),
		Entry("while the API server is away", func() { api.lease = nil }),
	)
})

var _ = Describe("A host's last heartbeat", func() {
	const holder = "agent"
	var (
		host    = client.ObjectKey{Name: "a"}
		clean   = infrav1.HeartbeatReport{Holder: holder, BootID: "1"}
		clock   *clocktesting.FakeClock
		tracker *Tracker
	)
	renewed := func(ago time.Duration) *coordinationv1.Lease {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}
		lease.Annotations = map[string]string{infrav1.HeartbeatAnnotation: fmt.Sprintf(`{"holder":%q,"bootID":"1"}`, holder)}
		lease.Spec.HolderIdentity, lease.Spec.RenewTime = new(holder), new(metav1.NewMicroTime(clock.Now().Add(-ago)))
		return lease
	}
	find := func(lease *coordinationv1.Lease) {
		tracker.Judge([]*coordinationv1.Lease{lease}, Liveness{Alive: true})
	}
	BeforeEach(func() {
		clock = clocktesting.NewFakeClock(time.Now())
		tracker = NewTracker(clock, time.Minute, nil)
	})

	It("is not the Lease that was found, however recent that looks, but its next renewal", func() {
		find(renewed(time.Second))
		Expect(tracker.Last(host)).To(BeZero())
		tracker.Observe(renewed(0))
		Expect(tracker.Last(host)).To(And(HaveField("At", clock.Now()), HaveField("HeartbeatReport", clean)))
	})

	It("is not a Lease that a restore puts back, and the one before that is forgotten", func() {
		find(renewed(time.Second))
		tracker.Observe(renewed(0))
		tracker.Observe(renewed(time.Hour))
		Expect(tracker.Last(host)).To(BeZero())
		tracker.Observe(renewed(0))
		Expect(tracker.Last(host).At).To(Equal(clock.Now()))
	})

	It("is not undone by a pass that read the Lease before it", func() {
		earlier := renewed(time.Second)
		find(earlier)
		tracker.Observe(renewed(0))
		find(earlier)
		Expect(tracker.Last(host).At).To(Equal(clock.Now()))
	})

	It("is not what a restore writes into a new Lease", func() {
		find(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: host.Name}})
		tracker.Observe(renewed(0))
		Expect(tracker.Last(host)).To(BeZero())
	})

	It("has no report that another agent left on the Lease", func() {
		find(renewed(time.Second))
		byOlderAgent := renewed(0)
		byOlderAgent.Spec.HolderIdentity = new("older")
		tracker.Observe(byOlderAgent)
		Expect(tracker.Last(host)).To(And(HaveField("At", clock.Now()), HaveField("HeartbeatReport", BeZero())))
	})
})
