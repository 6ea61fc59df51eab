package powerstate_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
)

var _ = Describe("An idle host", func() {
	It("is switched off at its idle timeout", func() {
		s := given(heard)
		Expect(s.decide()).To(Equal(powerstate.Decision{Deadline: s.Now.Add(s.Policy.IdleTimeout)}))
		Expect(s.with(after(s.Policy.IdleTimeout), heard).decide().Action).To(Equal(powerstate.BeginPowerOff))
	})

	It("is timed from its last release", func() {
		s := given(longIdle)
		s.report(infrav1.TrueCondition(infrav1.AvailableCondition, string(infrav1.HostReady)))
		Expect(s.decide()).To(Equal(powerstate.Decision{Deadline: s.Now.Add(s.Policy.IdleTimeout)}))
	})

	It("stays on for the least time once it has been woken, however short its idle timeout", func() {
		s := given(off, rebooted, enters(infrav1.PoweredOn))
		s.Policy.IdleTimeout = time.Second
		Expect(s.decide()).To(Equal(powerstate.Decision{Deadline: s.Now.Add(timeouts.MinOn)}))
	})

	DescribeTable("stays on", func(change fact) {
		Expect(given(longIdle, change).decide()).To(And(HaveField("Action", powerstate.NoAction), HaveField("Reason", "")))
	},
		Entry("with no policy", noPolicy),
		Entry("with no address", func(s *scene) { s.Host.Spec.Power = nil }),
		Entry("as a spare", spare),
		Entry("if it is kept on", keptOn),
		Entry("if it is cordoned", cordoned),
		Entry("if it is paused", paused),
		Entry("if it is quarantined", underOtherClaim),
		Entry("if it has two agents", cloned),
		Entry("if it is claimed", claimed),
		Entry("if it is set aside", func(s *scene) { s.Host.Spec.SetAside = &infrav1.SetAside{} }),
		Entry("if it is being deleted", func(s *scene) { s.Host.DeletionTimestamp = new(metav1.NewTime(s.Now)) }),
		Entry("while its agent is upgraded", func(s *scene) { s.Host.Spec.AgentUpgrade = &infrav1.AgentUpgrade{ID: "1"} }),
		Entry("while its certificate is due", renewalIn(0)),
		Entry("until this manager has heard it", newManager),
		Entry("if it has not been heard lately", after(timeouts.Heartbeat)),
	)

	DescribeTable("stays on, and says why, if its heartbeat", func(heartbeat fact) {
		Expect(given(longIdle, heartbeat).decide()).To(And(
			HaveField("Action", powerstate.NoAction), HaveField("Deadline", Not(BeZero())),
			HaveField("Reason", infrav1.NotConfirmedCleanReason), HaveField("Message", MatchRegexp(`host upgrade \S* -n \S* --url`))))
	},
		Entry("says that it is a Node", heardOccupied),
		Entry("is from another boot", heardFromOtherBoot),
		Entry("has no report", heardWithNoReport),
	)
})

var _ = DescribeTable("A host that is recorded as on", decides,
	Entry("gets a record once it has a switch", powerstate.RecordPowerOn, func(s *scene) { s.Host.Spec.PowerState = nil }),
	Entry("has each new boot recorded", powerstate.RecordPowerOn, longIdle, rebooted),
	Entry("has its BMC asked when it is silent", powerstate.RecordIfOff, silent),
	Entry("has it asked when a claim waits for it", powerstate.RecordIfOff, silent, claimed),
	Entry("is left alone when it is silent under no policy", powerstate.NoAction, silent, noPolicy),
	Entry("is left alone when it is silent under a cordon", powerstate.NoAction, silent, cordoned),
	Entry("is left alone when it is a silent Node", powerstate.NoAction, silent, joined),
	Entry("is left alone when it is another claim's silent Node", powerstate.NoAction, silent, underOtherClaim),
	Entry("is left alone when it is silent and has no BMC", powerstate.NoAction, silent, func(s *scene) {
		s.Host.Spec.Power.Address = infrav1.WakeOnLANScheme
	}),
	Entry("has its BMC asked whenever a person wants it woken", powerstate.RecordIfOff, silent, cordoned, noPolicy, wakeRequested),
	Entry("has it asked although its last heartbeat is recent", powerstate.RecordIfOff, heard, wakeRequested),
	Entry("loses that request once a heartbeat has answered it", powerstate.DropWakeRequest, wakeRequested, wakeAnswered),
	Entry("loses it at any heartbeat of the last release's agent", powerstate.DropWakeRequest, wakeRequested, heardWithNoReport),
)

var _ = DescribeTable("A person's order to switch a host off", decides,
	Entry("is taken", powerstate.TakeOrder, ordered),
	Entry("is taken for a silent host under a cordon", powerstate.TakeOrder, silent, cordoned, ordered),
	Entry("is dropped if a claim came first", powerstate.DropOrder, ordered, claimed),
	Entry("is dropped if the host says that it is a Node", powerstate.DropOrder, ordered, heardOccupied),
	Entry("is dropped if the host has booted since", powerstate.DropOrder, ordered, rebooted),
	Entry("is dropped if it is old", powerstate.DropOrder, ordered, after(time.Hour)),
	Entry("is dropped by a later manager, as after a restore", powerstate.DropOrder, ordered, after(time.Second), newManager),
	Entry("has a silent host's power cut", powerstate.ForceOff,
		silent, cordoned, goesOffFor(infrav1.CauseOffOrder), after(timeouts.Shutdown)),
	Entry("has none cut by a later manager", powerstate.RecordIfOff,
		silent, cordoned, goesOffFor(infrav1.CauseOffOrder), after(time.Minute), newManager, after(timeouts.Shutdown)),
	Entry("has a cordoned host switched on again, if it was to cycle", powerstate.BeginPowerOn,
		cordoned, goesOffFor(infrav1.CauseCycleOrder), enters(infrav1.PoweredOff)),
)

var _ = DescribeTable("A host that is powering off", decides,
	Entry("is left to its agent at first", powerstate.RecordIfOff, poweringOff),
	Entry("has its button pressed if that does nothing", powerstate.ShutDown, poweringOff, after(timeouts.Shutdown/3)),
	Entry("has its power cut if it hangs", powerstate.ForceOff, poweringOff, silent, after(timeouts.Shutdown)),
	Entry("has it cut although a claim has come", powerstate.ForceOff, poweringOff, claimed, silent, after(timeouts.Shutdown)),
	Entry("keeps its power while its agent answers", powerstate.ShutDown, poweringOff, after(timeouts.Shutdown), heard),
	Entry("is taken back if all that fails", powerstate.BeginPowerOn, poweringOff, after(2*timeouts.Shutdown)),
	Entry("has the whole time again under a new manager", powerstate.RecordIfOff, poweringOff, after(time.Hour), newManager, heard),
	Entry("is taken back for a cordon", powerstate.BeginPowerOn, poweringOff, cordoned),
	Entry("is taken back if a person has booted it since", powerstate.BeginPowerOn, poweringOff, rebooted),
	Entry("is taken back if it says that it is a Node", powerstate.BeginPowerOn, poweringOff, heardOccupied),
	Entry("gets no command from a manager that has not heard it", powerstate.RecordIfOff,
		poweringOff, silent, newManager, after(timeouts.Shutdown)),
	Entry("gets none if it speaks from another boot", powerstate.RecordIfOff, poweringOff, after(time.Minute), heardFromOtherBoot),
)

var _ = DescribeTable("A cordoned host", decides,
	Entry("stays off when its policy goes", powerstate.NoAction, off, cordoned, noPolicy),
	Entry("stays off for a claim", powerstate.NoAction, off, cordoned, claimed),
	Entry("stays off when its certificate is due", powerstate.NoAction, renewalIn(time.Hour), off, cordoned),
	Entry("is switched on to be kept on", powerstate.BeginPowerOn, off, cordoned, keptOn),
	Entry("is only watched if it has failed to wake", powerstate.RecordIfOff, booting, after(time.Hour), cordoned),
	Entry("is switched on only once for one command", powerstate.NoAction, booting, cordoned, keptOn),
	Entry("is switched on again for another", powerstate.BeginPowerOn, booting, cordoned, keptOn, wakeRequested),
)

var _ = DescribeTable("A host that is off", decides,
	Entry("stays off", powerstate.NoAction, off),
	Entry("stays off under a cordon", powerstate.NoAction, off, cordoned),
	Entry("stays off while it is paused", powerstate.NoAction, off, claimed, paused),
	Entry("is switched on for a claim", powerstate.BeginPowerOn, off, claimed),
	Entry("is switched on as a spare", powerstate.BeginPowerOn, off, spare),
	Entry("is switched on to be kept on", powerstate.BeginPowerOn, off, keptOn),
	Entry("is switched on when its policy goes", powerstate.BeginPowerOn, off, noPolicy),
	Entry("is switched on at a person's request", powerstate.BeginPowerOn, off, wakeRequested),
	Entry("stays off while its Cluster is paused", powerstate.NoAction, off, clusterPaused),
	Entry("is switched on at a person's request even then", powerstate.BeginPowerOn, off, clusterPaused, wakeRequested),
	Entry("ignores that request while it is paused itself", powerstate.NoAction, off, paused, wakeRequested),
	Entry("is switched on to renew its certificate", powerstate.BeginPowerOn, renewalIn(time.Hour), off),
	Entry("is taken for on once a person has booted it", powerstate.RecordPowerOn, off, rebooted),
)

var _ = It("A host that is off is looked at again when its certificate is due", func() {
	s := given(renewalIn(24*time.Hour), off)
	Expect(s.decide()).To(Equal(powerstate.Decision{Deadline: s.Host.Status.CertificateRenewAt.Time}))
})

var _ = DescribeTable("A claimed host that was switched off, and still counts as alive under its old boot ID",
	func(lastHeartbeat time.Duration, want powerstate.Action) {
		s := given(off, claimed, alive)
		s.Heartbeat.At = s.Host.Spec.PowerState.Since.Add(lastHeartbeat)
		Expect(s.decide().Action).To(Equal(want))
	},
	Entry("is switched on if only an outage's grace keeps it alive", -time.Second, powerstate.BeginPowerOn),
	Entry("is switched on if it was last heard while it could still be going down", timeouts.Shutdown, powerstate.BeginPowerOn),
	Entry("is taken for on once it has been heard since", time.Hour, powerstate.RecordPowerOn),
)

var _ = Describe("A host that is powering on", func() {
	It("is on once it is heard from a new boot", func() {
		decides(powerstate.RecordPowerOn, poweringOn, rebooted)
	})

	It("is neither switched on nor taken for on while a command to switch it off may still arrive", func() {
		s := given(poweringOff, claimed, enters(infrav1.PoweringOn), after(powerstate.OffCommandLife))
		Expect(s.decide()).To(Equal(powerstate.Decision{Deadline: s.Host.Spec.PowerState.SettlesAt.Time}))
		Expect(s.with(rebooted).decide().Action).To(Equal(powerstate.NoAction))
	})

	It("is timed from when it has power, and generously the first time", func() {
		s := given(poweringOn, after(time.Hour))
		Expect(s.decide()).To(Equal(powerstate.Decision{Action: powerstate.PowerOn}))
		Expect(s.with(switchedOn).decide().Deadline).To(Equal(s.Now.Add(30 * time.Minute)))
		Expect(s.with(after(timeouts.Wake)).decide()).
			To(And(HaveField("Reason", infrav1.WakeTimeoutReason), HaveField("Message", MatchRegexp(`power cycle \S* -n `))))
		Expect(s.with(rebooted).decide().Action).To(Equal(powerstate.RecordPowerOn))
	})

	DescribeTable("is late by its own usual boot", func(usual, limit time.Duration) {
		s := given(bootsIn(usual), booting)
		Expect(s.decide().Deadline).To(Equal(s.Now.Add(limit)))
	},
		Entry(nil, 2*time.Minute, 7*time.Minute),
		Entry(nil, 20*time.Minute, 30*time.Minute),
		Entry(nil, 40*time.Minute, time.Hour),
	)

	DescribeTable("has its boot learned", func(want time.Duration, facts ...fact) {
		Expect(given(facts...).with(rebooted).Enter(infrav1.PoweredOn).BootSeconds).To(BeEquivalentTo(want.Seconds()))
	},
		Entry("the first time", 12*time.Minute, booting, after(12*time.Minute)),
		Entry("at once if it is slower", 12*time.Minute, bootsIn(time.Minute), booting, after(12*time.Minute)),
		Entry("a little if it is quicker", 9*time.Minute, bootsIn(10*time.Minute), booting, after(2*time.Minute)),
		Entry("not across an outage of the manager", time.Minute, bootsIn(time.Minute), booting, after(12*time.Minute), newManager),
		Entry("not if it was stuck", time.Minute, bootsIn(time.Minute), booting, after(5*time.Hour)),
	)

	It("has its time again under a new manager, unless it is known to be late", func() {
		s := given(booting, after(time.Hour), newManager)
		Expect(s.decide()).To(Equal(powerstate.Decision{Action: powerstate.PowerOn, Deadline: s.Now.Add(timeouts.Wake)}))
		s.report(infrav1.FalseCondition(infrav1.PowerControllableCondition, infrav1.WakeTimeoutReason, ""))
		Expect(s.decide().Reason).To(Equal(infrav1.WakeTimeoutReason))
	})

	It("stays out of its pool through a restart", func() {
		s := given(booting, after(time.Hour), goesOffFor(infrav1.CauseHung))
		for _, step := range []fact{after(0), enters(infrav1.PoweredOff), enters(infrav1.PoweringOn), switchedOn} {
			Expect(s.with(step).decide().Reason).To(Equal(infrav1.WakeTimeoutReason))
		}
		Expect(s.with(after(time.Minute), rebooted).decide()).To(Equal(powerstate.Decision{Action: powerstate.RecordPowerOn}))
	})

	DescribeTable("and hangs", decides,
		Entry("is left for longer than a firmware update takes", powerstate.PowerOn, booting, after(59*time.Minute)),
		Entry("is then restarted", powerstate.BeginRestart, booting, after(time.Hour)),
		Entry("by a cut", powerstate.ForceOff, booting, after(time.Hour), goesOffFor(infrav1.CauseHung)),
		Entry("is not taken for restarted while its BMC drops the cut", powerstate.RecordIfOff,
			booting, after(time.Hour), goesOffFor(infrav1.CauseHung), after(time.Hour)),
		Entry("and has it tried again after as long a wait", powerstate.BeginRestart,
			booting, after(time.Hour), goesOffFor(infrav1.CauseHung), after(time.Hour+timeouts.Shutdown)),
		Entry("unless it answers by then", powerstate.BeginPowerOn,
			booting, after(time.Hour), goesOffFor(infrav1.CauseHung), after(2*time.Hour), alive, heard),
		Entry("or has been cordoned", powerstate.BeginPowerOn,
			booting, after(time.Hour), goesOffFor(infrav1.CauseHung), after(2*time.Hour), cordoned),
		Entry("goes through one cycle only", powerstate.PowerOn,
			booting, goesOffFor(infrav1.CauseHung), enters(infrav1.PoweringOn), switchedOn, after(2*time.Hour)),
		Entry("and not by a manager that never heard it clean", powerstate.PowerOn, booting, newManager, after(2*time.Hour)),
	)
})
