package byomachine

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
)

// maxAddresses keeps the list within what a Machine accepts.
const maxAddresses = 64

// report turns a decision, and the outcome of its action, into the machine's status.
func (r *reconciler) report(ctx context.Context, s *claims.Step, outcome error) (ctrl.Result, error) {
	byoMachine, retry := s.ByoMachine, s.RequeueAfter()
	ready := infrav1.FalseCondition(infrav1.ReadyCondition, s.Reason, s.Message)
	switch waiting, waits := errors.AsType[wait](outcome); {
	case s.Paused:
		return ctrl.Result{}, write.Status(ctx, r.Client, byoMachine, func() {
			byoMachine.Status.Conditions.SetAt(s.Now, infrav1.Paused(true).At(byoMachine.Generation))
		})
	case waits:
		ready = infrav1.FalseCondition(infrav1.ReadyCondition, waiting.reason, waiting.message)
		retry = sooner(retry, waiting.retry)
	case outcome != nil:
		return ctrl.Result{}, r.reportFailure(ctx, byoMachine, outcome)
	case s.State == claimstate.GivingWay && byoMachine.Status.Ready:
		// Its Node works until the end, and a Machine that was not ready might be replaced meanwhile.
		ready = infrav1.TrueCondition(infrav1.ReadyCondition, s.Reason)
		ready.Message = s.Message
	case s.Reason == infrav1.ReadyReason:
		ready = infrav1.TrueCondition(infrav1.ReadyCondition, infrav1.ReadyReason)
		// The agent names here the bootstrap data that it did not run.
		ready.Message = s.Host.Status.Conditions.Get(infrav1.NodeBootstrapSucceededCondition).Message
	}
	return r.writeStatus(ctx, s, ready, retry)
}

func (r *reconciler) writeStatus(ctx context.Context, s *claims.Step, ready infrav1.Condition, retry time.Duration) (ctrl.Result, error) {
	byoMachine := s.ByoMachine
	if !r.rewordings.allow(byoMachine, ready, s.Now) {
		ready.Message = byoMachine.Status.Conditions.Get(infrav1.ReadyCondition).Message
		retry = sooner(retry, rewordingPeriod)
	}
	return ctrl.Result{RequeueAfter: retry, Priority: new(usualPriority)}, write.Status(ctx, r.Client, byoMachine, func() {
		setReady(byoMachine, ready, s.Now)
		byoMachine.Status.Conditions.SetWhile(s.NeedsPerson, s.Now, ready.As(infrav1.ClaimProgressingCondition).At(byoMachine.Generation))
		describeHost(s)
	})
}

// sooner picks one of two retries. Zero is never.
func sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// reportFailure returns the failure, so that the pass is repeated with back-off.
func (r *reconciler) reportFailure(ctx context.Context, byoMachine *infrav1.ByoMachine, failure error) error {
	if write.Stale(ctx, failure) {
		return failure
	}
	return errors.Join(failure, write.Status(ctx, r.Client, byoMachine, func() {
		setReady(byoMachine, infrav1.FalseCondition(infrav1.ReadyCondition, clusterv1.InternalErrorReason, failure.Error()), r.Clock.Now())
	}))
}

func setReady(byoMachine *infrav1.ByoMachine, ready infrav1.Condition, now time.Time) {
	conditions, generation := &byoMachine.Status.Conditions, byoMachine.Generation
	conditions.SetAt(now, ready.At(generation))
	conditions.SetAt(now, ready.As(infrav1.HostReadyCondition).At(generation))
	conditions.SetAt(now, infrav1.Paused(false).At(generation))
}

func describeHost(s *claims.Step) {
	status := &s.ByoMachine.Status
	if s.Host == nil {
		if !s.HadNode() {
			status.HostInfo, status.Addresses, status.FailureDomain = infrav1.HostInfo{}, nil, ""
		}
		return
	}
	status.HostInfo = s.Host.Status.HostInfo
	status.Interruptible = s.Host.Spec.Claim.Interruptible
	status.Addresses = addresses(s.Host)
	status.FailureDomain = s.Host.Labels[corev1.LabelTopologyZone]
	if s.Host.Spec.Claim.Joined && !s.Host.Releasing() {
		status.Initialization.Provisioned, status.Ready = true, true
		status.NodeRef = &infrav1.Reference{APIVersion: "v1", Kind: "Node", Name: s.Host.Name}
	}
}

// addresses returns the host's name and its routable addresses, those of the default route first.
func addresses(host *infrav1.ByoHost) clusterv1.MachineAddresses {
	var first, rest clusterv1.MachineAddresses
	for _, network := range host.Status.Network {
		for _, cidr := range network.IPAddrs {
			prefix, err := netip.ParsePrefix(cidr)
			if err != nil || !network.Connected || !prefix.Addr().IsGlobalUnicast() {
				continue
			}
			address := clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: prefix.Addr().String()}
			if network.IsDefault {
				first = append(first, address)
			} else {
				rest = append(rest, address)
			}
		}
	}
	all := slices.Concat(clusterv1.MachineAddresses{{Type: clusterv1.MachineHostName, Address: host.Name}}, first, rest)
	return all[:min(len(all), maxAddresses)]
}
