// Package lifecycle decides, from what was observed of a host and its claimant, the state that they are in and
// the one thing to do next. It has no client and no clock. The states are the rows of states.go.
package lifecycle

import (
	"slices"
	"time"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

//go:generate go run ../../hack/statediagram ../../docs/architecture.md

// State names a row of the table. It is finer than the HostState that a host shows.
type State string

// Wait says what ends a state.
type Wait string

// The kinds of wait.
const (
	// NoWait is for a state that its own action ends.
	NoWait Wait = ""
	// UntilDeadline is for a state that gives way to another if nothing has ended it in time.
	UntilDeadline Wait = "deadline"
	// ForPerson is for a state that has no safe way to give up. If it lasts, its message says what to do.
	ForPerson Wait = "person"
	// Settled is for a state in which nothing is awaited.
	Settled Wait = "settled"
)

// A Rule is one row of the table.
type Rule struct {
	State  State
	Action Action
	Wait   Wait
	// Next are the states that the action, or the end of the wait, usually leads to.
	Next []State

	// when is asked only if no earlier row of the section applies. The last row has none.
	when     func(*Observation) bool
	deadline func(*Observation) time.Time
	// hostState is left out where the host has a claim, since the claim then decides it.
	hostState infrav1.HostState
	// reason is that of the ByoMachine's Ready condition.
	reason  string
	message func(*Observation) string
}

// A Decision is what follows from an observation.
type Decision struct {
	State  State
	Action Action
	Wait   Wait
	// Deadline is set for UntilDeadline, and for a settled state that time may end.
	Deadline time.Time
	// Paused is true if the action is withheld for a pause.
	Paused bool

	// Reason and Message are for the ByoMachine's Ready condition.
	Reason, Message string
	// HostState and HostMessage are for the host's Available condition.
	HostState   infrav1.HostState
	HostMessage string
}

// Decide returns the state, the next action, its deadline and its message.
func Decide(o *Observation) Decision {
	var rule *Rule
	if o.Host == nil {
		rule = firstMatch(withoutHost, o)
	} else {
		rule = hostRule(o)
	}
	d := rule.decide(o, o.withholdsAction())
	if o.Host != nil {
		d.HostState = rule.shownAs(o)
		d.HostMessage = hostMessage(o, d)
	}
	return d
}

func (r *Rule) decide(o *Observation, paused bool) Decision {
	d := Decision{State: r.State, Action: r.Action, Wait: r.Wait, Reason: r.reason, Paused: paused}
	if r.message != nil {
		d.Message = r.message(o)
	}
	if r.deadline != nil {
		d.Deadline = r.deadline(o)
	}
	if paused {
		d.Action, d.Wait, d.Deadline = NoAction, ForPerson, time.Time{}
	}
	if d.Wait == UntilDeadline && d.Deadline.IsZero() {
		d.Wait = ForPerson
	}
	return d
}

// Free reports whether a host in a state can be claimed. One that the manager has switched off can.
func Free(host *infrav1.ByoHost, state infrav1.HostState) bool {
	return state == infrav1.HostReady || host.Spec.Claim == nil && host.Asleep() && state == infrav1.HostState(host.Spec.PowerState.Phase)
}

// Recorded is the observation of those who do not time heartbeats: they take the leader's word from the status.
func Recorded(host *infrav1.ByoHost) *Observation {
	return &Observation{Host: host, Alive: Alive(host), Duplicated: host.Status.Conditions.Get(infrav1.AgentUniqueCondition).Reason != ""}
}

// Alive reports whether the host's agent is renewing its Lease. Only the leading manager watches Leases, so that
// a heartbeat wakes nobody.
func Alive(host *infrav1.ByoHost) bool {
	return host.Status.Conditions.Get(infrav1.AgentConnectedCondition).IsTrue()
}

// HostStateOf is Decide's HostState, which needs no claimant. It words no message, so it is cheap to ask of a fleet.
func HostStateOf(host *infrav1.ByoHost) infrav1.HostState {
	o := Recorded(host)
	return hostRule(o).shownAs(o)
}

// A Section is the rows for one part of a host's life, in the order in which they are asked.
type Section struct {
	Name  string
	Rules []Rule
}

// Table returns every row.
func Table() []Section {
	return []Section{{"No claim", unclaimed}, {"Claimed", claimed}, {"Releasing", releasing}, {"A machine with no host", withoutHost}, {"Power", power}}
}

func hostRule(o *Observation) *Rule {
	switch {
	case o.Host.Spec.Claim == nil:
		return firstMatch(unclaimed, o)
	case o.Host.Releasing():
		return firstMatch(releasing, o)
	}
	return firstMatch(claimed, o)
}

func firstMatch(rules []Rule, o *Observation) *Rule {
	return &rules[slices.IndexFunc(rules, func(rule Rule) bool { return rule.when == nil || rule.when(o) })]
}

func (r *Rule) shownAs(o *Observation) infrav1.HostState {
	switch {
	case r.hostState != "":
		return r.hostState
	case o.Host.Releasing() && o.cleanupOverdue():
		return infrav1.HostQuarantined
	case o.Host.Releasing():
		return infrav1.HostReleasing
	case o.Host.Asleep():
		return infrav1.HostPoweringOn
	case !o.Alive:
		return infrav1.HostUnreachable
	case o.Host.Spec.Claim.Joined:
		return infrav1.HostInUse
	}
	return infrav1.HostJoining
}
