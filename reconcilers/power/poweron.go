package power

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bmc"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

const (
	// resendAfter is for a command that a BMC has accepted and dropped.
	resendAfter = 5 * time.Second
	// takesEffectWithin is how long a BMC may go on saying that a host is off which it has been told to switch on.
	takesEffectWithin = time.Minute
)

// A spacing keeps power-ons apart, so that their inrush trips no breaker.
type spacing struct {
	// beginnings are an interval apart. A BMC that is slow or away delays its command, which may then meet the next host's,
	// so commands are kept apart as well. Half an interval lets those that were delayed catch up.
	beginnings, commands *rate.Limiter
}

func newSpacing(interval time.Duration) spacing {
	return spacing{beginnings: rate.NewLimiter(rate.Every(interval), 1), commands: rate.NewLimiter(rate.Every(interval/2), 1)}
}

// takeTurn has the pass repeated if it is too early.
func (p *pass) takeTurn(turns *rate.Limiter) bool {
	now, interval := p.Clock.Now(), p.Timeouts.PowerOnInterval
	if turns.AllowN(now, 1) {
		return true
	}
	p.lookAgainBy(now.Add(interval/2 + p.share(interval/2)))
	return false
}

// beginPowerOn waits for the host's turn first, so that the queue does not count against its claim.
func (p *pass) beginPowerOn(ctx context.Context) error {
	before := p.host.Spec.PowerState.Phase
	p.hasTurn = p.hasTurn || before != infrav1.PoweredOff || p.takeTurn(p.spacing.beginnings)
	if !p.hasTurn {
		return nil
	}
	if err := p.record(ctx, p.enter(infrav1.PoweringOn)); err != nil {
		return err
	}
	p.hasTurn = false
	if before == infrav1.PoweringOff {
		p.Events.Eventf(p.host, nil, corev1.EventTypeWarning, "ShutdownEnded", "Power", "The host was not seen to go off")
	}
	return nil
}

// powerOn sends the command for as long as the host is off.
func (p *pass) powerOn(ctx context.Context, power powerSwitch) error {
	if !power.off {
		p.firstSentAt = time.Time{}
		return p.recordBooting(ctx, true)
	}
	if p.Clock.Since(p.sentAt) >= resendAfter && p.takeTurn(p.spacing.commands) {
		if err := power.send(ctx, bmc.On); err != nil {
			return err
		}
		p.sent, p.sentAt = p.Action, p.Clock.Now()
		p.firstSentAt = timing.Soonest(p.firstSentAt, p.sentAt)
	}
	switch {
	case p.firstSentAt.IsZero():
		return nil
	case p.host.Spec.Power.WakesOnLAN():
		return p.recordBooting(ctx, true)
	case p.Clock.Since(p.firstSentAt) > min(takesEffectWithin, p.Timeouts.Wake):
		stayedOff := fault{infrav1.CannotWakeReason, "the BMC accepts the command to switch the host on, and the host stays off"}
		return cmp.Or[error](p.recordBooting(ctx, false), stayedOff)
	}
	// A BMC may not answer again until the boot is over. A cordoned host that is booting gets no second command, so for
	// that the BMC must first say that it is on.
	return p.recordBooting(ctx, p.host.Booting() || !p.host.Spec.Cordoned)
}

func (p *pass) recordBooting(ctx context.Context, booting bool) error {
	if p.host.Booting() == booting {
		return nil
	}
	var since *metav1.Time
	if booting {
		since = new(metav1.NewTime(p.Clock.Now()))
	}
	return apiError{write.Object(ctx, p.Client, p.host, func() { p.host.Spec.PowerState.SwitchedOnAt = since })}.orNil()
}

func (p *pass) recordPowerOn(ctx context.Context) error {
	before := powerstate.Known(p.host)
	err := p.record(ctx, p.enter(infrav1.PoweredOn))
	if err == nil && before.Phase == infrav1.PoweringOn {
		wakeSeconds.Observe(p.Clock.Since(before.Since.Time).Seconds())
		// What kept the host from waking is over. The next contact says whether anything else is wrong.
		p.verdict, p.failures = verdictOn(p.host, nil), 0
	}
	return err
}
