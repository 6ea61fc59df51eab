// Package power switches idle hosts off, and on again when they are wanted. Each phase is recorded in the host's spec
// before its command is sent, so a claim and a shutdown cannot both win, and a new manager carries on where one stopped.
package power

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bmc"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
	"github.com/fromzero-dev/fromzero/internal/provider"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

// Options are the reconciler's settings.
type Options struct {
	// Networks are all that may be reached. With none, nothing is switched.
	Networks bmc.Networks
	// Open connects to a BMC within those.
	Open func(ctx context.Context, address string, credentials bmc.Credentials) (bmc.Session, error)
}

type reconciler struct {
	provider.Env
	Options

	secrets client.Reader
	spacing spacing

	mu       sync.Mutex
	contacts map[client.ObjectKey]*contact
	// trialBegan is when a trial last began, which the cache may not show yet.
	trialBegan time.Time
}

// New returns the reconciler with no watches, for a caller that tells it of changes itself.
func New(env provider.Env, secrets client.Reader, options Options) reconcile.Reconciler {
	return write.Retrying[ctrl.Request](newReconciler(env, secrets, options))
}

func newReconciler(env provider.Env, secrets client.Reader, options Options) *reconciler {
	return &reconciler{
		Env: env, Options: options, secrets: secrets,
		spacing:  newSpacing(env.Timeouts.PowerOnInterval),
		contacts: map[client.ObjectKey]*contact{},
	}
}

// A pass is one reconcile of one host.
type pass struct {
	*reconciler
	*contact
	powerstate.Decision

	seen *powerstate.Observation
	host *infrav1.ByoHost
	// again is when to look again although nothing has changed, or zero.
	again time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	seen, err := r.observe(ctx, r.Client, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	if seen == nil {
		r.forget(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	decision := powerstate.Decide(seen)
	if decision.Paused {
		return ctrl.Result{}, nil
	}
	p := &pass{reconciler: r, contact: r.contactOf(seen.Host), Decision: decision, seen: seen, host: seen.Host, again: decision.Deadline}
	if err := p.act(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if err := errors.Join(p.dropWakeRequests(ctx), p.report(ctx)); err != nil {
		return ctrl.Result{}, err
	}
	// An order waits for no repair. The condition, which is written by now, tells its giver why.
	if p.host.Spec.PowerOrder != nil && p.verdict.IsFalse() && p.settled() {
		return ctrl.Result{}, p.dropOrder(ctx)
	}
	return ctrl.Result{RequeueAfter: timing.Until(p.again, r.Clock.Now())}, nil
}

// observe returns nil for a host that is gone.
func (r *reconciler) observe(ctx context.Context, reader client.Reader, key client.ObjectKey) (*powerstate.Observation, error) {
	host, err := lookup.Find[infrav1.ByoHost](ctx, reader, key)
	if host == nil {
		return nil, err
	}
	policy, err := policyFor(ctx, r.Client, host)
	if err != nil {
		return nil, err
	}
	return &powerstate.Observation{
		Host: host, Heartbeat: r.Heartbeats.Last(key), Policy: policy,
		ManagerSince: r.LeadingSince(), Now: r.Clock.Now(), Timeouts: r.Timeouts,
	}, nil
}

func (p *pass) act(ctx context.Context) error {
	switch {
	case p.Action == powerstate.RecordPowerOn:
		return p.recordPowerOn(ctx)
	case p.Action == powerstate.BeginPowerOn:
		return p.beginPowerOn(ctx)
	case p.Action == powerstate.DropOrder:
		return p.dropOrder(ctx)
	case p.Action == powerstate.DropWakeRequest:
		return write.Object(ctx, p.Client, p.host, func() { delete(p.host.Annotations, infrav1.WakeAnnotation) })
	case p.host.Spec.Power == nil:
		return nil
	}
	return p.withSwitch(ctx, p.use)
}

// use carries out the actions that need the host's switch.
func (p *pass) use(ctx context.Context, power powerSwitch) error {
	switch {
	case p.Action == powerstate.TakeOrder:
		return p.takeOrder(ctx, power)
	case power.Failure != "" && !power.off && !p.host.Booting() && p.firstSentAt.IsZero():
		return power.failedTrial(p.host)
	case p.Action == powerstate.PowerOn:
		return p.powerOn(ctx, power)
	case p.Action == powerstate.NoAction:
		return p.checkStillOff(power)
	case p.Action == powerstate.BeginPowerOff:
		return p.beginPowerOff(ctx, power)
	case power.off:
		return p.record(ctx, p.enter(infrav1.PoweredOff))
	case p.Action == powerstate.RecordIfOff, !p.seen.MaySwitchOffThrough(power.Trust), p.host.Spec.Power.WakesOnLAN():
		return nil
	case p.Action == powerstate.BeginRestart:
		return p.beginRestart(ctx, power)
	}
	return p.powerOff(ctx, power)
}

func (p *pass) lookAgainBy(at time.Time) { p.again = timing.Soonest(p.again, at) }

// enter takes the time anew, since a BMC may have been slow.
func (p *pass) enter(phase infrav1.PowerPhase) *infrav1.PowerState {
	p.seen.Now = p.Clock.Now()
	return p.seen.Enter(phase)
}

// record succeeds only on the version of the host that the decision was made on. Any order is taken with it.
func (p *pass) record(ctx context.Context, state *infrav1.PowerState) error {
	wasAsleep := p.host.Asleep()
	err := write.Object(ctx, p.Client, p.host, func() { p.host.Spec.PowerState, p.host.Spec.PowerOrder = state, nil })
	if err != nil {
		return apiError{fmt.Errorf("recording that the host is %s: %w", state.Phase, err)}
	}
	if wasAsleep || p.host.Asleep() {
		p.beginPhase()
		p.again = time.Time{}
		p.Events.Eventf(p.host, nil, corev1.EventTypeNormal, string(state.Phase), "Power", "The host is %s", state.Phase)
	}
	return nil
}
