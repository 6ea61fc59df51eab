// Package powerstate decides what is to be done about a host's power. It has no client and no clock. A reconciler of
// its own asks it, so that no claim waits for a BMC. docs/architecture.md has the diagram.
package powerstate

import (
	"fmt"
	"time"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

// Action is one thing for the reconciler to do.
type Action string

// The actions. Those that begin a phase record it, and send nothing.
const (
	NoAction Action = ""

	BeginPowerOff Action = "BeginPowerOff"
	// BeginRestart is for a host that hangs: in its boot, in the shutdown before it, or at any time if a repair is ordered.
	BeginRestart Action = "BeginRestart"
	TakeOrder    Action = "TakeOrder"
	DropOrder    Action = "DropOrder"
	// RecordIfOff asks the BMC and sends it no command. ShutDown and ForceOff begin with the same.
	RecordIfOff Action = "RecordIfOff"
	// ShutDown presses the power button, for a host whose agent has not shut it down.
	ShutDown Action = "ShutDown"
	ForceOff Action = "ForceOff"

	BeginPowerOn    Action = "BeginPowerOn"
	PowerOn         Action = "PowerOn"
	RecordPowerOn   Action = "RecordPowerOn"
	DropWakeRequest Action = "DropWakeRequest"
)

// A Decision is what follows from an observation. The state that it was made in is the host's spec.powerState.phase.
type Decision struct {
	Action Action
	// Deadline is when to decide again although nothing has changed, or zero.
	Deadline time.Time
	// Reason and Message make the host's PowerControllable condition false. They are empty unless a person is needed.
	Reason, Message string
	// Paused is true if nothing at all is to be done.
	Paused bool
}

// Decide returns the next step.
func Decide(o *Observation) Decision {
	d := o.next()
	// A restart is no sign that the host will come up, so no claim is to wait for it.
	if o.cause() == infrav1.CauseHung && d.Action != RecordPowerOn {
		d.Reason, d.Message = infrav1.WakeTimeoutReason, "the host hung, and its BMC was told to cycle its power; it is used as "+
			"soon as it sends a heartbeat, and if it does not, look at its console"
	}
	return d
}

func (o *Observation) next() Decision {
	switch {
	case o.paused():
		return Decision{Paused: true}
	case o.Host.Spec.PowerOrder != nil && o.WhyOrderFalls() == "":
		return Decision{Action: TakeOrder}
	case o.Host.Spec.PowerOrder != nil:
		return Decision{Action: DropOrder}
	case !o.Host.Asleep():
		return o.whileOn()
	case o.Host.Spec.PowerState.Phase == infrav1.PoweringOff:
		return o.whilePoweringOff()
	case o.awake():
		return Decision{Action: RecordPowerOn}
	case o.Host.Spec.PowerState.Phase == infrav1.PoweredOff:
		return o.whileOff()
	}
	return o.whilePoweringOn()
}

func (o *Observation) whileOn() Decision {
	switch {
	case o.Host.Spec.Power == nil:
		return Decision{}
	case o.unrecordedBoot():
		return Decision{Action: RecordPowerOn}
	case o.wakeRequested() && o.wakeRequestAnswered():
		return Decision{Action: DropWakeRequest}
	case o.wakeRequested():
		return Decision{Action: RecordIfOff, Deadline: o.Now.Add(answerPoll)}
	case o.repairDue():
		return Decision{Action: BeginRestart}
	case o.mayBeOff():
		return Decision{Action: RecordIfOff}
	case !o.idle():
		return Decision{}
	case !o.past(o.idleDeadline()):
		return Decision{Deadline: o.idleDeadline()}
	case !o.heard():
		return Decision{Deadline: o.nextHeartbeat()}
	case !o.confirmedCleanWithin(o.Timeouts.Heartbeat):
		return Decision{Deadline: o.nextHeartbeat(), Reason: infrav1.NotConfirmedCleanReason, Message: notConfirmedClean(o.Host)}
	}
	return Decision{Action: BeginPowerOff}
}

func notConfirmedClean(host *infrav1.ByoHost) string {
	return "the host stays on, since its heartbeats do not confirm that it is clean; " +
		"if its agent is older than the manager, run " + hoststate.Command(host, "upgrade") + " --url=URL --sha256=CHECKSUM"
}

// whilePoweringOff leaves the shutdown to the agent. A claim does not call it off: the host goes down first, and is
// then switched on.
func (o *Observation) whilePoweringOff() Decision {
	buttonAt, cutAt, giveUpAt := o.shutdownDeadlines()
	next := timing.Soonest(o.nextHeartbeat(), giveUpAt)
	switch {
	case o.shutdownCalledOff():
		return Decision{Action: BeginPowerOn}
	case o.past(giveUpAt):
		return o.afterFailedShutdown(giveUpAt)
	case !o.past(buttonAt), !o.mayForce():
		return Decision{Action: RecordIfOff, Deadline: next}
	case o.past(cutAt) && !o.mayStillAnswer():
		return Decision{Action: ForceOff, Deadline: next}
	}
	return Decision{Action: ShutDown, Deadline: next}
}

// afterFailedShutdown keeps a hung host's one restart from being spent on a BMC that was away, or dropped the cut.
func (o *Observation) afterFailedShutdown(failedAt time.Time) Decision {
	retryAt := failedAt.Add(o.Timeouts.HangTime(o.Host))
	switch {
	case o.cause() != infrav1.CauseHung, !o.mayForce(), o.mayStillAnswer():
		return Decision{Action: BeginPowerOn}
	case o.past(retryAt):
		return Decision{Action: BeginRestart}
	}
	return Decision{Action: RecordIfOff, Deadline: retryAt}
}

func (o *Observation) whileOff() Decision {
	switch {
	case o.wantedOn():
		return Decision{Action: BeginPowerOn}
	case hoststate.Alive(o.Host):
		return Decision{Deadline: o.nextHeartbeat()}
	}
	return Decision{Deadline: o.renewalTime()}
}

func (o *Observation) whilePoweringOn() Decision {
	host := o.Host
	switch {
	case !o.past(o.settlesAt()):
		return Decision{Deadline: o.settlesAt()}
	case o.wakeRequested() && WakeRequest(host) != host.Spec.PowerState.WakeRequest:
		return Decision{Action: BeginPowerOn}
	case host.Spec.Cordoned && !o.personWantsOn():
		return Decision{Action: RecordIfOff}
	case !host.Booting():
		return Decision{Action: PowerOn}
	}
	return o.whileBooting()
}

// whileBooting switches the host on again if it goes off, unless it is cordoned: a person may have done that.
func (o *Observation) whileBooting() Decision {
	d := Decision{Action: PowerOn, Deadline: o.wakeDeadline()}
	if o.Host.Spec.Cordoned && !o.Host.Spec.Power.WakesOnLAN() {
		d.Action = NoAction
	}
	if !o.late() {
		return d
	}
	d.Reason, d.Deadline = infrav1.WakeTimeoutReason, time.Time{}
	d.Message = fmt.Sprintf("the host sent no heartbeat within %s of being switched on, and is used as soon as it does; "+
		"look at its console, or run %s", o.Timeouts.WakeLimit(o.Host), hoststate.Command(o.Host, "power cycle"))
	switch {
	case o.repairDue():
		d.Action = BeginRestart
	case !o.mayRestart():
	case o.past(o.restartTime()):
		d.Action = BeginRestart
	default:
		d.Deadline = o.restartTime()
	}
	return d
}
