// Package power switches idle hosts off, and on again when they are wanted. Each phase is recorded in the host's spec
// before its command is sent, so a claim and a shutdown cannot both win, and a new manager carries on where one stopped.
package power

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bmc"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

const (
	// offCommandLife is how long after its live read a command to switch off may still be sent. A host is not switched
	// on, or taken for awake, until settleTime after its shutdown, so the command of a leader that was frozen and
	// deposed meanwhile finds no Node.
	offCommandLife = 8 * time.Second
	settleTime     = offCommandLife + 2*time.Second
	// resendAfter is for a power-on that a BMC has accepted and dropped.
	resendAfter = 5 * time.Second
)

type reconciler struct {
	Options

	client        client.Client
	live, secrets client.Reader
	hosts         pools.HostSource
	events        events.EventRecorder
	turns         *rate.Limiter

	leading      sync.Once
	leadingSince time.Time

	mu       sync.Mutex
	contacts map[client.ObjectKey]*contact
}

// A pass is one reconcile of one host.
type pass struct {
	*reconciler
	*contact
	lifecycle.Decision

	host *infrav1.ByoHost
	// again is when to look again although nothing has changed, or zero.
	again time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	host, decision, err := r.decide(ctx, r.client, request.NamespacedName)
	if host == nil {
		r.forget(request.NamespacedName)
		return ctrl.Result{}, err
	}
	p := &pass{reconciler: r, contact: r.contactOf(host), Decision: decision, host: host, again: decision.Deadline}
	if p.Paused {
		return ctrl.Result{}, nil
	}
	if err := p.act(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if err := errors.Join(p.dropWakeRequests(ctx), p.report(ctx)); err != nil || p.again.IsZero() {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: max(time.Until(p.again), 10*time.Millisecond)}, nil
}

func (r *reconciler) decide(ctx context.Context, reader client.Reader, key client.ObjectKey) (*infrav1.ByoHost, lifecycle.Decision, error) {
	r.leading.Do(func() { r.leadingSince = time.Now() })
	host, err := lookup.Find[infrav1.ByoHost](ctx, reader, key)
	if host == nil {
		return nil, lifecycle.Decision{}, err
	}
	o := lifecycle.Recorded(host)
	o.Now, o.ManagerSince, o.Timeouts, o.LastHeartbeat = time.Now(), r.leadingSince, r.Timeouts, r.LastHeartbeat(key)
	if o.Policy, err = policyFor(ctx, r.client, host); err != nil {
		return nil, lifecycle.Decision{}, err
	}
	return host, lifecycle.DecidePower(o), nil
}

func (p *pass) act(ctx context.Context) error {
	switch {
	case p.Action == lifecycle.RecordPowerOn:
		return p.recordPowerOn(ctx)
	case p.Action == lifecycle.BeginPowerOn:
		return p.beginPowerOn(ctx)
	case p.host.Spec.Power == nil:
		return nil
	}
	return p.withSwitch(ctx, func(ctx context.Context, power powerSwitch, off bool) error {
		switch {
		case p.Action == lifecycle.NoAction:
			return nil
		case p.Action == lifecycle.BeginPowerOff:
			return p.record(ctx, infrav1.PoweringOff)
		case p.Action == lifecycle.PowerOn:
			return p.powerOn(ctx, power, off)
		case off:
			return p.record(ctx, infrav1.PoweredOff)
		}
		return p.powerOff(ctx, power)
	})
}

func (p *pass) lookAgainBy(at time.Time) {
	if p.again.IsZero() || at.Before(p.again) {
		p.again = at
	}
}

// takeTurn spaces power-ons out, so that their inrush trips no breaker.
func (p *pass) takeTurn() bool {
	if p.hasTurn = p.hasTurn || p.turns.Allow(); !p.hasTurn {
		p.lookAgainBy(time.Now().Add(wait.Jitter(p.PowerOnInterval/2, 1)))
	}
	return p.hasTurn
}

// beginPowerOn waits for the host's turn first, so that the queue does not count against its time to wake.
func (p *pass) beginPowerOn(ctx context.Context) error {
	if p.host.Spec.PowerState.Phase == infrav1.PoweredOff && !p.takeTurn() {
		return nil
	}
	err := p.record(ctx, infrav1.PoweringOn)
	// A turn cannot be saved up while the shutdown settles.
	p.hasTurn = p.hasTurn && time.Now().After(p.host.Spec.PowerState.SettlesAt.Time)
	return err
}

func (p *pass) powerOn(ctx context.Context, power powerSwitch, off bool) error {
	if !off || time.Since(p.sentAt) < resendAfter || !p.takeTurn() {
		return nil
	}
	p.sentAt, p.hasTurn = time.Now(), false
	return power.Send(ctx, bmc.On)
}

// powerOff rests on a live read, and gives up if the command cannot follow that read soon enough.
func (p *pass) powerOff(ctx context.Context, power powerSwitch) error {
	command, resend := bmc.SoftOff, p.Timeouts.Shutdown/3
	if p.Action == lifecycle.ForceOff {
		command, resend = bmc.HardOff, 0
	}
	if time.Since(p.sentAt) < resend {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, offCommandLife)
	defer cancel()
	host, decision, err := p.decide(ctx, p.live, client.ObjectKeyFromObject(p.host))
	if host == nil || host.UID != p.host.UID || decision.Action != p.Action || *host.Spec.Power != *p.host.Spec.Power {
		return apiError{err}.orNil()
	}
	// A timer that has run out may not have fired yet in a process that has just been thawed.
	if deadline, _ := ctx.Deadline(); time.Now().After(deadline) {
		return nil
	}
	if err = power.Send(ctx, command); err == nil {
		p.sentAt = time.Now()
	}
	return err
}

func (p *pass) recordPowerOn(ctx context.Context) error {
	before := *p.host.Spec.PowerState
	err := p.record(ctx, infrav1.PoweredOn)
	if err == nil && before.Phase == infrav1.PoweringOn {
		wakeSeconds.Observe(time.Since(before.Since.Time).Seconds())
	}
	return err
}

// record succeeds only on the version of the host that the decision was made on.
func (p *pass) record(ctx context.Context, phase infrav1.PowerPhase) error {
	status, now := p.host.Status, metav1.Now()
	err := write.Object(ctx, p.client, p.host, func() {
		record := p.host.Spec.PowerState
		switch {
		case phase == infrav1.PoweredOn:
			record = &infrav1.PowerState{}
		case phase == infrav1.PoweringOff:
			record = &infrav1.PowerState{SystemUUID: status.HostInfo.SystemUUID, WakeOnLAN: status.WakeOnLAN, RenewAt: status.CertificateRenewAt, BootID: status.HostInfo.BootID}
		case record.Phase == infrav1.PoweringOff:
			// The stored time has whole seconds, and must not be early.
			record.SettlesAt, record.BootID = new(metav1.NewTime(now.Add(settleTime+time.Second))), status.HostInfo.BootID
		}
		record.Phase, record.Since = phase, now
		p.host.Spec.PowerState = record
	})
	if err != nil {
		return apiError{fmt.Errorf("recording that the host is %s: %w", phase, err)}
	}
	p.sentAt, p.next, p.again = time.Time{}, time.Time{}, time.Time{}
	p.events.Eventf(p.host, nil, corev1.EventTypeNormal, string(phase), "Power", "The host is %s", phase)
	return nil
}

// report sets the condition from the last contact. A manager that has made none yet leaves it as it is.
func (p *pass) report(ctx context.Context) error {
	status := &p.host.Status
	before, control := status.Conditions.Get(infrav1.PowerControllableCondition), p.verdict
	if p.State == lifecycle.WakeOverdue && p.host.Asleep() {
		if control.IsTrue() || control.Reason == "" {
			control.Message = p.Message
		}
		control = infrav1.FalseCondition(infrav1.PowerControllableCondition, infrav1.WakeTimeoutReason, control.Message)
	}
	err := write.Status(ctx, p.client, p.host, func() {
		if p.host.Spec.Power == nil {
			status.Conditions.Remove(infrav1.PowerControllableCondition)
			status.PowerChecked = ""
		} else if control.Reason != "" {
			status.Conditions.Set(control)
			status.PowerChecked = p.settings
		}
	})
	if err == nil && p.host.Spec.Power != nil && control.Status == metav1.ConditionFalse && control.Reason != before.Reason {
		failures.WithLabelValues(control.Reason).Inc()
		p.events.Eventf(p.host, nil, corev1.EventTypeWarning, control.Reason, "Power", "%.900s", control.Message)
	}
	return err
}
