package lifecycle

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// A PowerPolicy is what the policies that select a host come to.
type PowerPolicy struct {
	IdleTimeout time.Duration
	// Spare is true if the host is to be on as a warm spare.
	Spare bool
}

// power is asked beside the other sections, by a reconciler of its own, so that no claim waits for a BMC.
var power = []Rule{{
	State: "Woken", when: func(o *Observation) bool { return o.Host.Asleep() && o.awake() },
	Action: RecordPowerOn, Next: []State{"On", "Idle"},
}, {
	// A shutdown cannot be called off. So the host goes down first, and is then switched on.
	State: "Wanted", when: func(o *Observation) bool {
		return o.in(infrav1.PoweredOff) && o.wantedOn() || o.in(infrav1.PoweringOff) && (!o.maySleep() || o.past(o.shutdownDeadline(2)))
	},
	Action: BeginPowerOn, Next: []State{"Settling", "Booting"},
}, {
	State: "ShutdownOverdue", when: func(o *Observation) bool { return o.in(infrav1.PoweringOff) && o.past(o.shutdownDeadline(1)) },
	Action: ForceOff, Wait: UntilDeadline, deadline: func(o *Observation) time.Time { return o.shutdownDeadline(2) }, Next: []State{"Off", "Wanted"},
}, {
	State: "ShuttingDown", when: func(o *Observation) bool { return o.in(infrav1.PoweringOff) },
	Action: ShutDown, Wait: UntilDeadline, deadline: func(o *Observation) time.Time { return o.shutdownDeadline(1) }, Next: []State{"Off", "ShutdownOverdue", "Wanted"},
}, {
	State: "Off", when: func(o *Observation) bool { return o.in(infrav1.PoweredOff) },
	Wait: Settled, deadline: (*Observation).nextLookWhileOff, Next: []State{"Wanted", "Woken"},
}, {
	State: "Settling", when: func(o *Observation) bool { return o.in(infrav1.PoweringOn) && !o.past(o.settlesAt()) },
	Wait: UntilDeadline, deadline: (*Observation).settlesAt, Next: []State{"Booting"},
}, {
	State: WakeOverdue, when: func(o *Observation) bool { return o.in(infrav1.PoweringOn) && o.past(o.wakeDeadline()) },
	Action: PowerOn, Wait: ForPerson, Next: []State{"Woken"}, message: didNotWake,
}, {
	State: "Booting", when: func(o *Observation) bool { return o.in(infrav1.PoweringOn) },
	Action: PowerOn, Wait: UntilDeadline, deadline: (*Observation).wakeDeadline, Next: []State{"Woken", WakeOverdue},
}, {
	State: "IdleOver", when: func(o *Observation) bool { return o.idle() && o.past(o.idleDeadline()) },
	Action: BeginPowerOff, Wait: ForPerson, Next: []State{"ShuttingDown"}, message: text("checking that the host can be switched on again"),
}, {
	State: "Idle", when: (*Observation).idle,
	Wait: UntilDeadline, deadline: (*Observation).idleDeadline, Next: []State{"IdleOver", "On"},
}, {
	State: "On",
	Wait:  Settled, Next: []State{"Idle"},
}}

// DecidePower returns what to do about a host's power. It needs no claimant.
func DecidePower(o *Observation) Decision {
	return firstMatch(power, o).decide(o, hasPause(o.Host.Annotations) || o.Host.Status.Conditions.Get(infrav1.PausedCondition).IsTrue())
}

func (o *Observation) in(phase infrav1.PowerPhase) bool {
	return o.Host.Spec.PowerState != nil && o.Host.Spec.PowerState.Phase == phase
}

func (o *Observation) wantedOn() bool {
	host := o.Host
	return host.Spec.Claim != nil || host.HeldByEarlierProvider() || !Clean(host) || host.Spec.Power == nil || host.Spec.Power.KeepOn ||
		o.Policy == nil || o.Policy.Spare || o.past(o.renewalTime())
}

// maySleep is false too for a host that a person has taken out of service, which is left as it is.
func (o *Observation) maySleep() bool {
	return !o.wantedOn() && !o.Host.Spec.Cordoned && !o.Duplicated && o.Host.DeletionTimestamp.IsZero()
}

func (o *Observation) idle() bool {
	return o.maySleep() && !o.Host.UpgradePending() && hostRule(o).State == Ready && o.Host.Status.State == infrav1.HostReady
}

// idleDeadline counts from the host's last release or its last start, whichever came later.
func (o *Observation) idleDeadline() time.Time {
	conditions := o.Host.Status.Conditions
	started := conditions.Get(infrav1.AgentConnectedCondition).LastTransitionTime.Time
	if record := o.Host.Spec.PowerState; record != nil {
		started = later(started, record.Since.Time)
	}
	free := later(started, conditions.Get(infrav1.AvailableCondition).LastTransitionTime.Time)
	return later(free.Add(o.Policy.IdleTimeout), started.Add(o.Timeouts.MinOn))
}

// renewalTime is when the host must be on to renew its certificate, or zero.
func (o *Observation) renewalTime() time.Time {
	due := o.Host.Status.CertificateRenewAt
	if o.Host.Asleep() {
		due = o.Host.Spec.PowerState.RenewAt
	}
	return timeOf(due)
}

func (o *Observation) shutdownDeadline(rounds int) time.Time {
	return o.deadline(o.Host.Spec.PowerState.Since.Time, time.Duration(rounds)*o.Timeouts.Shutdown)
}

func (o *Observation) settlesAt() time.Time {
	return later(o.Host.Spec.PowerState.Since.Time, timeOf(o.Host.Spec.PowerState.SettlesAt))
}

// wakeDeadline is zero until the host has had its turn to be switched on.
func (o *Observation) wakeDeadline() time.Time {
	if !o.in(infrav1.PoweringOn) {
		return time.Time{}
	}
	return o.deadline(o.settlesAt(), o.Timeouts.Wake)
}

// stayedOnAt is when a heartbeat can no longer be one from before a shutdown.
func (o *Observation) stayedOnAt() time.Time {
	return timeOf(o.Host.Spec.PowerState.SettlesAt).Add(o.Timeouts.Shutdown + o.Timeouts.Heartbeat)
}

// awake takes a heartbeat from a new boot for proof. One from the old boot counts if it came too late to
// be the last before a shutdown, as when a BMC said that the host was off and it was not.
func (o *Observation) awake() bool {
	record, boot := o.Host.Spec.PowerState, o.Host.Status.HostInfo.BootID
	return record.Phase != infrav1.PoweringOff && o.Alive && o.past(timeOf(record.SettlesAt)) &&
		(boot != "" && boot != record.BootID || o.LastHeartbeat.After(o.stayedOnAt()))
}

// nextLookWhileOff comes back to a host that seems alive, since a heartbeat wakes no reconciler.
func (o *Observation) nextLookWhileOff() time.Time {
	next := o.renewalTime()
	for _, due := range []time.Time{o.settlesAt(), o.Now.Add(o.Timeouts.Heartbeat)} {
		if o.Alive && !o.past(due) && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next
}

// cannotWake is true of a host that is off, and that a claim would wait for in vain.
func (o *Observation) cannotWake() bool {
	control := o.Host.Status.Conditions.Get(infrav1.PowerControllableCondition)
	return o.Host.Asleep() && (o.Host.Spec.Power == nil || control.Status == metav1.ConditionFalse && control.Reason != infrav1.BMCUnreachableReason)
}

func cannotWake(o *Observation) string {
	switch control := o.Host.Status.Conditions.Get(infrav1.PowerControllableCondition); {
	case o.Host.Spec.Power == nil:
		return "the host was switched off and no longer has spec.power; put that back, or switch the host on by hand"
	case o.cannotWake():
		return "the host was switched off and cannot be switched on: " + control.Message
	}
	return didNotWake(o)
}

func didNotWake(o *Observation) string {
	return fmt.Sprintf("the host sent no heartbeat within %s of being switched on; look at its console", o.Timeouts.Wake)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func timeOf(stamp *metav1.Time) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.Time
}
