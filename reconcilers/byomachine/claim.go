package byomachine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// claimHost takes a host, or says why there is none.
func (r *reconciler) claimHost(ctx context.Context, s *claims.Step) error {
	expected, err := pools.Expect(ctx, r.Client, r.Hosts, s.Machine)
	if err != nil {
		return fmt.Errorf("reading what the group requires: %w", err)
	}
	want, err := pools.WantOf(s.ByoMachine, s.Machine, expected)
	if err != nil {
		return wait{reason: infrav1.InvalidSpecReason, message: err.Error()}
	}
	index, err := r.Hosts.HostIndex(ctx)
	if err != nil {
		return err
	}
	host, claim := s.Candidate, newClaim(s)
	if s.ChoiceStands() {
		kept, err := r.chooseAgain(ctx, index, want, host)
		if err != nil {
			return err
		}
		if !kept {
			if err := r.cancelClaim(ctx, s); err != nil {
				return err
			}
			return errSkipStatus
		}
	} else {
		var refusal error
		host, refusal = r.choose(ctx, s, index, want)
		if host == nil {
			// A choice that lost its race is withdrawn, so that the machine is seen to be waiting.
			if err := write.Object(ctx, r.Client, s.ByoMachine, func() { s.ByoMachine.Spec.Claim = nil }); err != nil {
				return err
			}
			return refusal
		}
	}
	claim.Interruptible = want.Interruptible
	describeNode(&claim, host, expected, s.ByoMachine.Spec.ByoMachineConfig)
	if err := r.commitClaim(ctx, s, host, claim, func() {}); err != nil {
		if notWritten(err) {
			index.DropChoice(host)
		}
		return keepPlace(s.ByoMachine, err)
	}
	claimSeconds.Observe(r.Clock.Since(s.ByoMachine.CreationTimestamp.Time).Seconds())
	return errSkipStatus
}

// errRecordingChoice marks a claim that failed before anything was sent to its host.
var errRecordingChoice = errors.New("recording the choice of a host")

// notWritten is false if the write to the host may have landed although its answer did not come.
func notWritten(err error) bool { return errors.Is(err, errRecordingChoice) || !outage(err) }

// outage reports whether a claim failed for want of the API server or of a webhook, and not because one of them refused it.
func outage(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	rejected := answered && status.ErrStatus.Code < http.StatusInternalServerError
	return !rejected && !errors.Is(err, errSkipStatus)
}

// keepPlace has a machine go on waiting through an outage. If it reported a failure it would leave the queue, and a host
// that was taken back for it would go to the next in line.
func keepPlace(byoMachine *infrav1.ByoMachine, failure error) error {
	if !pools.Waits(byoMachine) || !outage(failure) {
		return failure
	}
	message := "a host is free, but its claim failed: " + failure.Error()
	return wait{reason: infrav1.HostsUnavailableReason, message: message, retry: 2 * time.Second}
}

// choose returns a copy of the host that the allocator gives the machine.
func (r *reconciler) choose(ctx context.Context, s *claims.Step, index *pools.HostIndex, want pools.Want) (*infrav1.ByoHost, error) {
	onlyHost, err := r.preflight(ctx, s)
	if err != nil {
		return nil, err
	}
	if !index.AnyFree(want) {
		return nil, wait{reason: infrav1.HostsUnavailableReason, message: pools.NewFleet(index).Refusal(want)}
	}
	fleet, err := r.gatherRivals(ctx, index, want)
	if err != nil {
		return nil, err
	}
	host, contested := fleet.Choose(want)
	if host != nil && onlyHost != "" && host.Name != onlyHost {
		index.DropChoice(host)
		return nil, unsupported(fmt.Sprintf(
			"nodeRegistration.name is %q, and a Node must have its host's name; leave it out, or select only that host", onlyHost))
	}
	if host != nil {
		return host.DeepCopy(), nil
	}
	none := wait{reason: infrav1.HostsUnavailableReason, message: fleet.Refusal(want), retry: withheldRetry}
	if contested {
		none.retry = time.Second // A machine that fails to take its host sends no event.
	}
	return nil, none
}

// chooseAgain reports whether the machine may still have a host that it chose earlier.
func (r *reconciler) chooseAgain(ctx context.Context, index *pools.HostIndex, want pools.Want, host *infrav1.ByoHost) (bool, error) {
	if !want.Demand.Fits(host) {
		return false, nil
	}
	fleet, err := r.gatherRivals(ctx, index, want)
	if err != nil {
		return false, err
	}
	return fleet.ChooseAgain(want, host)
}

// commitClaim records the choice on the machine, and then the claim on the host. Each write succeeds only on
// the version that we read, so no host gets two machines; and whatever happens between the two, the
// machine knows which host to look at.
//
// A write to the host that timed out, or a deposed leader's, may yet land for as long as that host is unchanged.
// So a machine never turns from a chosen host that is still free: it makes the same claim again, and it does
// not matter whose write wins.
func (r *reconciler) commitClaim(
	ctx context.Context, s *claims.Step, host *infrav1.ByoHost, claim infrav1.HostClaim, alsoOnHost func(),
) error {
	byoMachine := s.ByoMachine
	if host == s.Candidate && claimstate.Names(byoMachine, host) {
		// The choice is recorded already, so no write will tell us if our view of the machine is old.
		current, err := lookup.Find[infrav1.ByoMachine](ctx, r.Live, client.ObjectKeyFromObject(byoMachine))
		if err != nil {
			return err
		}
		if current == nil || current.ResourceVersion != byoMachine.ResourceVersion {
			return errSkipStatus
		}
		claim.ID = byoMachine.Spec.Claim.ID
	}
	if claim.NodeLabels != nil {
		claim.NodeLabels[infrav1.ClaimLabel] = claim.ID
	}
	err := write.Object(ctx, r.Client, byoMachine, func() {
		if byoMachine.DeletionTimestamp.IsZero() {
			controllerutil.AddFinalizer(byoMachine, infrav1.ByoMachineFinalizer)
		}
		byoMachine.Spec.Claim = &infrav1.MachineClaim{ID: claim.ID, Host: infrav1.Reference{Name: host.Name}}
		if host.Namespace != byoMachine.Namespace {
			byoMachine.Spec.Claim.Host.Namespace = host.Namespace
		}
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errRecordingChoice, err)
	}
	return write.Object(ctx, r.Client, host, func() {
		alsoOnHost()
		host.SetClaim(claim, byoMachine.Spec.JoinMode)
	})
}

// cancelClaim settles a pending claim on a host that is no longer wanted, with one that ends at once.
func (r *reconciler) cancelClaim(ctx context.Context, s *claims.Step) error {
	index, err := r.Hosts.HostIndex(ctx)
	if err != nil {
		return err
	}
	// Anyone can write a choice into a machine of their own, and must not disturb a host that is not for them.
	if !index.Serves(s.ByoMachine.Namespace, s.Candidate) {
		return write.Object(ctx, r.Client, s.ByoMachine, func() { s.ByoMachine.Spec.Claim = nil })
	}
	claim := newClaim(s)
	claim.ReleasingSince = claim.ClaimedAt
	return r.commitClaim(ctx, s, s.Candidate, claim, func() {})
}

// adoptHost turns the claim that another BYOH provider made for this machine into one of ours.
func (r *reconciler) adoptHost(ctx context.Context, s *claims.Step) error {
	host, claim := s.Candidate, newClaim(s)
	claim.Joined = true
	err := r.commitClaim(ctx, s, host, claim, func() {
		host.Spec.BootstrapSecret = nil
		if s.Machine != nil {
			// One provider copied the Machine's labels here, from where they would reach every later Node.
			maps.DeleteFunc(host.Spec.Labels, func(key, value string) bool { return s.Machine.Labels[key] == value })
		}
	})
	if err == nil {
		r.announceClaim(host, s.ByoMachine)
	}
	return err
}

// recordHost also announces a new claim. An event is a write too, and in a burst this step waits for the other claims.
func (r *reconciler) recordHost(ctx context.Context, s *claims.Step) error {
	isNew := s.ByoMachine.Spec.ProviderID == ""
	err := write.Object(ctx, r.Client, s.ByoMachine, func() {
		s.ByoMachine.Spec.ProviderID = cmp.Or(s.ByoMachine.Spec.ProviderID, infrav1.ProviderID(s.Host.Name))
		controllerutil.AddFinalizer(s.ByoMachine, infrav1.ByoMachineFinalizer)
	})
	if err == nil && isNew {
		r.announceClaim(s.Host, s.ByoMachine)
	}
	return err
}

func (r *reconciler) announceClaim(host *infrav1.ByoHost, byoMachine *infrav1.ByoMachine) {
	r.Events.Eventf(host, byoMachine, corev1.EventTypeNormal, "Claimed", "Claim", "Claimed by Machine %s", host.Spec.Claim.Machine)
}

func newClaim(s *claims.Step) infrav1.HostClaim {
	claim := infrav1.HostClaim{
		ID:         string(uuid.NewUUID()),
		Namespace:  s.ByoMachine.Namespace,
		Cluster:    s.ByoMachine.Labels[clusterv1.ClusterNameLabel],
		Machine:    s.ByoMachine.Name,
		ByoMachine: s.ByoMachine.Name,
		ClaimedAt:  new(metav1.NewTime(s.Now)),
	}
	if s.Machine != nil {
		claim.Machine, claim.Group = s.Machine.Name, pools.GroupName(s.Machine)
	}
	return claim
}
