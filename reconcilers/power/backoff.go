package power

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bmc"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
	"github.com/fromzero-dev/fromzero/internal/timing"
)

const (
	// restInterval is the least time between two contacts with a BMC that nothing is wanted of.
	restInterval = 5 * time.Minute
	// A refused password is tried again after firstRefusalPause, and then after four times as long each time, up to
	// longestRefusalPause. That stays under the rate at which BMCs lock an account.
	firstRefusalPause, longestRefusalPause = time.Minute, time.Hour
	// failuresToBelieve is more than one, since sound BMCs now and then drop a request, or refuse a right password.
	failuresToBelieve = 2
)

// A contact is what this manager remembers of reaching one host's switch. Only that host's pass uses it.
type contact struct {
	uid  types.UID
	hash uint32
	// settings names what was last tried. The verdict, the reading and the trust came of it.
	settings string
	verdict  infrav1.Condition
	reading  infrav1.PowerReading
	trust    powerstate.Trust
	// mayCommand is true once the account's rights have been checked.
	mayCommand bool

	// next is the earliest time for another try with those settings, and purpose what the last was for.
	next    time.Time
	purpose purpose
	// askAgainAt brings next forward, for a host that waits for another.
	askAgainAt time.Time
	// failures and refusals are those in a row.
	failures, refusals int
	failingSince       time.Time

	// foundOnAt is when a host that is recorded as off was first found on.
	foundOnAt time.Time

	// sent is the action of the last command in this phase.
	sent                powerstate.Action
	firstSentAt, sentAt time.Time
	// hasTurn keeps a turn to begin a power-on over a write that failed.
	hasTurn bool
}

// A purpose is what is wanted of a switch. Each request of a person's is a new one.
type purpose struct {
	action  powerstate.Action
	request string
	// alive is here so that the BMC is asked when a host falls silent or is back.
	alive bool
}

// newContact starts from the host's status, so that a new leader neither asks every BMC at once, nor at once tries again
// a password that the last one was refused.
func newContact(host *infrav1.ByoHost, now time.Time) *contact {
	key := client.ObjectKeyFromObject(host).String()
	c := &contact{uid: host.UID, hash: crc32.ChecksumIEEE([]byte(key)), settings: host.Status.PowerChecked}
	c.purpose.alive = hoststate.Alive(host)
	stored := host.Status.Conditions.Get(infrav1.PowerControllableCondition)
	switch {
	case stored.Reason == infrav1.CredentialsRefusedReason:
		c.verdict, c.failures, c.refusals = stored, failuresToBelieve, failuresToBelieve+1
		c.next = now.Add(c.refusalPause())
	case stored.IsTrue():
		c.mayCommand, c.next = true, now.Add(restInterval+c.share(restInterval))
	}
	return c
}

func (c *contact) beginPhase() {
	c.next, c.foundOnAt = time.Time{}, time.Time{}
	c.firstSentAt, c.sentAt = time.Time{}, time.Time{}
}

// share returns the host's own part of a period, so that a fleet's contacts are spread over it.
func (c *contact) share(period time.Duration) time.Duration {
	return time.Duration(float64(period) * float64(c.hash) / math.MaxUint32)
}

// due returns when the same settings may be tried again. A new purpose goes ahead at once, unless that would repeat a
// refused password. So does a person's request.
func (c *contact) due(wanted purpose) time.Time {
	switch {
	case wanted.request != "" && wanted.request != c.purpose.request:
		return time.Time{}
	case c.refusals >= failuresToBelieve, wanted == c.purpose:
		return c.next
	case wanted.action == powerstate.NoAction && wanted.alive == c.purpose.alive:
		return c.next
	}
	return time.Time{}
}

// settled is false while a failure waits for a second try.
func (c *contact) settled() bool { return c.failures == 0 || c.failures >= failuresToBelieve }

// judge sets the verdict on a contact that ended with err, and the time of the next.
func (c *contact) judge(host *infrav1.ByoHost, err error, now time.Time) {
	c.count(err, now)
	verdict := verdictOn(host, err)
	// The words of a network error differ from try to try, and each change would be a write.
	if c.settled() && (verdict.Reason != infrav1.BMCUnreachableReason || c.verdict.Reason != verdict.Reason) {
		c.verdict = verdict
	}
	if c.refusals >= failuresToBelieve {
		c.next = now.Add(c.refusalPause())
		return
	}
	pause := min(max(c.pause(host, now), time.Second), restInterval)
	c.next = timing.Soonest(now.Add(pause+c.share(pause/4)), c.askAgainAt)
}

func (c *contact) count(err error, now time.Time) {
	if errors.Is(err, bmc.ErrRefused) {
		c.refusals++
	} else {
		c.refusals = 0
	}
	if err == nil {
		c.failures, c.failingSince = 0, time.Time{}
		return
	}
	c.failures++
	// No stray fault lasts for a whole contact.
	if errors.Is(err, context.DeadlineExceeded) {
		c.failures = max(c.failures, failuresToBelieve)
	}
	c.failingSince = timing.Soonest(c.failingSince, now)
	c.mayCommand = c.mayCommand && !errors.Is(err, bmc.ErrForbidden)
}

// pause is an eighth of how long something has been awaited, or has been wrong.
func (c *contact) pause(host *infrav1.ByoHost, now time.Time) time.Duration {
	switch record := host.Spec.PowerState; {
	case !c.settled():
		return 0
	case host.Asleep() && record.Phase != infrav1.PoweredOff:
		return now.Sub(record.Since.Time) / 8
	case c.failures > 0:
		return now.Sub(c.failingSince) / 8
	}
	return restInterval
}

func (c *contact) refusalPause() time.Duration {
	const mostSteps = 4
	return min(firstRefusalPause<<(2*min(c.refusals-failuresToBelieve, mostSteps)), longestRefusalPause)
}

func verdictOn(host *infrav1.ByoHost, err error) infrav1.Condition {
	reason := infrav1.BMCUnreachableReason
	known, isFault := errors.AsType[fault](err)
	switch {
	case err == nil:
		return infrav1.TrueCondition(infrav1.PowerControllableCondition, infrav1.PowerVerifiedReason)
	case isFault:
		reason = known.reason
	case errors.Is(err, bmc.ErrNotAllowed):
		reason = infrav1.AddressNotAllowedReason
	case errors.Is(err, bmc.ErrForbidden):
		reason = infrav1.NotPermittedReason
	case errors.Is(err, bmc.ErrRefused):
		reason = infrav1.CredentialsRefusedReason
		err = fmt.Errorf("%w; it is tried again when Secret %s changes, and else less and less often", err, host.Spec.Power.CredentialsName)
	}
	return infrav1.FalseCondition(infrav1.PowerControllableCondition, reason, fmt.Sprintf("%.1000s", err))
}
