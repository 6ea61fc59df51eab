package claimstate_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
)

// A wait ends with an action when its limit has passed.
type wait struct {
	limit     time.Duration
	action    claimstate.Action
	onCluster bool
}

func (w wait) expectWholeOf(s *scene) {
	GinkgoHelper()
	Expect(s.decide().Deadline).To(Equal(s.Now.Add(w.limit)))
	Expect(s.with(after(w.limit - time.Second)).decide()).NotTo(does(w.action))
	Expect(s.with(after(time.Second)).decide()).To(does(w.action))
}

var _ = Describe("A deadline", func() {
	const day = 24 * time.Hour
	join := wait{timeouts.Join, claimstate.SetHostAside, true}
	waits := []TableEntry{
		Entry("of a join", join, offered),
		Entry("of a name that is taken", join, recorded, strangersNode),
		Entry("of GPUs", wait{timeouts.GPU, claimstate.FlagGPUs, true}, running, awaitsGPUs),
		Entry("of a drain", wait{90 * time.Second, claimstate.Release, true}, running, drainTimeout, byoMachineDeleted),
		Entry("of a clean-up", wait{timeouts.Cleanup, claimstate.RemoveFinalizer, false}, cleaning),
	}

	DescribeTable("ends its wait", func(w wait, facts ...fact) {
		w.expectWholeOf(given(facts...))
	}, waits)

	DescribeTable("does not run while the manager is away", func(w wait, facts ...fact) {
		s := given(facts...).with(after(day))
		s.ManagerSince = s.Now
		w.expectWholeOf(s)
	}, waits)

	DescribeTable("does not run during a pause", func(w wait, facts ...fact) {
		s := given(facts...).with(clusterPaused)
		s.report(infrav1.Paused(true))
		Expect(s.with(after(day)).decide()).To(And(HaveField("Paused", true), does(claimstate.NoAction), HaveField("NeedsPerson", false)))
		s.Cluster.Spec.Paused = nil
		s.report(infrav1.Paused(false))
		w.expectWholeOf(s)
	}, waits)

	DescribeTable("does not run while a cluster that it waits on is away", func(w wait, facts ...fact) {
		s := given(facts...).with(clusterDown, after(day))
		givesUp := s.decide().Action == w.action
		Expect(givesUp).To(Equal(!w.onCluster))
		if w.onCluster {
			s.Workload, s.WorkloadSince = claimstate.Connected, s.Now
			w.expectWholeOf(s)
		}
	}, waits)

	It("runs for the machine that starts a cluster, which cannot answer before", func() {
		join.expectWholeOf(given(offered, firstControlPlaneMachine))
	})

	It("runs for a host that is itself paused, so that its machine can take another", func() {
		join.expectWholeOf(given(offered, hostPaused))
		wait{limit: timeouts.Wake + timeouts.Join, action: claimstate.SetHostAside}.expectWholeOf(given(recorded, asleep, hostPaused))
	})

	DescribeTable("does not count the host's boot", func(facts ...fact) {
		s := given(facts...).with(after(timeouts.Wake))
		s.Host.Spec.PowerState = &infrav1.PowerState{Phase: infrav1.PoweredOn, Since: *s.timestamp()}
		join.expectWholeOf(s)
	},
		Entry("before it has its credentials", recorded, strangersNode),
		Entry("if it was found to be off after it had them", offered),
	)

	It("does not lift a quarantine when it starts again", func() {
		s := given(cleaning, noByoMachine, noMachine, noNode, after(day))
		s.ManagerSince, s.Host.Status.State = s.Now, infrav1.HostQuarantined
		Expect(s.decide()).To(And(because(infrav1.ReleaseOverdueReason), HaveField("NeedsPerson", true)))
	})

	It("has its whole time for the release of a host that was quarantined as no Node", func() {
		s := given(cleaning)
		s.Host.Status.State = infrav1.HostQuarantined
		Expect(s.decide()).To(And(because(infrav1.ReleasingHostReason), HaveField("NeedsPerson", false)))
	})

	DescribeTable("asks for a person where there is no safe way to give up", func(limit time.Duration, facts ...fact) {
		s := given(facts...)
		before := s.decide()
		Expect(before.Deadline).To(Equal(s.Now.Add(limit)))
		Expect(s.with(after(limit - time.Second)).decide().NeedsPerson).To(BeFalse())
		Expect(s.with(after(time.Second)).decide()).To(And(HaveField("NeedsPerson", true), does(before.Action)))
	},
		Entry("on a host that is never switched on", timeouts.Wake+timeouts.Join, recorded, asleep),
		Entry("on credentials that cannot be given", timeouts.Join, recorded),
		Entry("on a cluster that stays away", timeouts.Join, offered, clusterDown),
		Entry("on a Node whose agent is silent", timeouts.Join, offered, nodeOf(claimID), silent),
		Entry("on a drain with no timeout", timeouts.Join, running, byoMachineDeleted),
		Entry("on a host that does not clean itself", timeouts.Cleanup, cleaning, noByoMachine, noMachine, noNode),
		Entry("on a Machine that does not go", timeouts.Cleanup, cleaned, noByoMachine),
		Entry("on a release in a cluster that stays away", timeouts.Cleanup, detached, clusterDown),
		Entry("on a Node that does not go", timeouts.Cleanup, detached, nodeOf(claimID), nodeDeleted),
	)
})
