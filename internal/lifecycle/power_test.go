package lifecycle_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

// powerSupply is the world's BMC, and the policy over it.
type powerSupply struct {
	policy            *lifecycle.PowerPolicy
	off               bool
	bmcDrops, bmcLies bool
	// offBy is when a command that is on its way expires.
	offBy     time.Time
	onPending bool
	boots     int
}

func (w *world) allowPowerOff() {
	w.host.Spec.Power, w.policy = &infrav1.HostPower{Address: "ipmi://192.0.2.1"}, &lifecycle.PowerPolicy{IdleTimeout: time.Minute}
	w.host.Status.HostInfo.BootID = fmt.Sprint(w.boots)
}

func (w *world) sleep() {
	w.allowPowerOff()
	w.settle()
	w.now = w.now.Add(time.Hour)
	w.settle()
}

func (w *world) repairPower() {
	w.policy, w.bmcDrops, w.bmcLies = nil, false, false
}

func (w *world) reconcilePower() {
	o := w.observeHost()
	d := lifecycle.DecidePower(o)
	if d.State == lifecycle.WakeOverdue {
		w.host.Status.Conditions.Set(infrav1.FalseCondition(infrav1.PowerControllableCondition, infrav1.WakeTimeoutReason, d.Message))
	} else {
		w.host.Status.Conditions.Remove(infrav1.PowerControllableCondition)
	}
	w.act(o, d)
}

func (w *world) actOnPower(action lifecycle.Action) {
	switch saysOff := w.off != w.bmcLies; {
	case action == lifecycle.BeginPowerOff:
		w.record(infrav1.PoweringOff)
	case action == lifecycle.BeginPowerOn:
		w.record(infrav1.PoweringOn)
	case action == lifecycle.RecordPowerOn:
		w.record(infrav1.PoweredOn)
	case action == lifecycle.PowerOn:
		w.onPending = saysOff && !w.bmcDrops
	case saysOff:
		w.record(infrav1.PoweredOff)
	case !w.bmcDrops:
		w.offBy = w.now.Add(8 * time.Second)
	}
}

func (w *world) record(phase infrav1.PowerPhase) {
	record := w.host.Spec.PowerState
	if phase == infrav1.PoweringOff || phase == infrav1.PoweredOn {
		record = &infrav1.PowerState{BootID: w.host.Status.HostInfo.BootID}
	} else if record.Phase == infrav1.PoweringOff {
		record.SettlesAt = new(metav1.NewTime(w.now.Add(10 * time.Second)))
	}
	record.Phase, record.Since = phase, *w.timestamp()
	w.host.Spec.PowerState = record
}

func (w *world) runBMC() {
	if w.now.Before(w.offBy) {
		w.off, w.offBy = true, time.Time{}
	} else if w.onPending && w.off {
		w.boots++
		w.off, w.onPending, w.host.Status.HostInfo.BootID = false, false, fmt.Sprint(w.boots)
	}
}

var _ = DescribeTable("An idle host", func(change func(*world), switchedOff bool) {
	w := newWorld()
	w.allowPowerOff()
	w.settle()
	change(w)
	w.now = w.now.Add(30 * time.Minute)
	w.settle()
	Expect(w.off).To(Equal(switchedOff))
},
	Entry("is switched off", func(*world) {}, true),
	Entry("stays on with no policy", func(w *world) { w.policy = nil }, false),
	Entry("stays on with no address", func(w *world) { w.host.Spec.Power = nil }, false),
	Entry("stays on until its timeout", func(w *world) { w.policy.IdleTimeout = time.Hour }, false),
	Entry("stays on as a spare", func(w *world) { w.policy.Spare = true }, false),
	Entry("stays on if it is held", func(w *world) { w.host.Spec.Power.KeepOn = true }, false),
	Entry("stays on if it is cordoned", func(w *world) { w.host.Spec.Cordoned = true }, false),
	Entry("stays on if it is paused", func(w *world) { w.host.Annotations = map[string]string{clusterv1.PausedAnnotation: ""} }, false),
	Entry("stays on if it is quarantined", func(w *world) { w.host.Status.Progress.Phase = infrav1.ClaimReleasing }, false),
	Entry("stays on if it is claimed", (*world).createMachine, false),
	Entry("stays on if it is unreachable", func(w *world) { w.agentDown = true }, false),
	Entry("stays on while its agent is upgraded", func(w *world) { w.host.Spec.AgentUpgrade = &infrav1.AgentUpgrade{ID: "1"} }, false),
	Entry("stays on while its certificate is due", func(w *world) { w.host.Status.CertificateRenewAt = w.timestamp() }, false),
)

var _ = It("A host that has been woken stays on for the least time, however short its idle timeout", func() {
	w := newWorld()
	w.sleep()
	w.policy.Spare, w.policy.IdleTimeout, w.now = true, time.Second, w.now.Add(time.Hour)
	w.settle()
	w.policy.Spare = false
	Expect(lifecycle.DecidePower(w.observeHost())).To(And(HaveField("State", lifecycle.State("Idle")), HaveField("Deadline", w.now.Add(timeouts.MinOn))))
})

var _ = DescribeTable("A claimed host that was switched off, and still counts as alive under its old boot ID", func(lastHeartbeat time.Duration, want lifecycle.Action) {
	w := newWorld()
	w.sleep()
	recorded := w.now
	w.now = w.now.Add(time.Hour)
	w.managerSince = w.now
	w.createMachine()
	w.claim(w.choose())
	o := w.observeHost()
	o.Alive, o.LastHeartbeat = true, recorded.Add(lastHeartbeat)
	Expect(lifecycle.DecidePower(o).Action).To(Equal(want))
},
	Entry("is switched on if only an outage's grace keeps it alive", -time.Second, lifecycle.BeginPowerOn),
	Entry("is switched on if it was last heard while it could still be going down", timeouts.Shutdown, lifecycle.BeginPowerOn),
	Entry("is taken for on once it has been heard since", time.Hour, lifecycle.RecordPowerOn),
)
