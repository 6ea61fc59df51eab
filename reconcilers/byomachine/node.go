package byomachine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

var devicesTaint = corev1.Taint{Key: infrav1.DevicesTaint, Effect: corev1.TaintEffectPreferNoSchedule}

// describeNode fills in what a claim says of its Node.
func describeNode(claim *infrav1.HostClaim, host *infrav1.ByoHost, expected pools.Expectations) {
	own, advertised := capacity.HostLabels(host), expected.Node()
	if value := advertised.Labels[infrav1.AcceleratorLabel]; value != "" {
		own[infrav1.AcceleratorLabel] = cmp.Or(own[infrav1.AcceleratorLabel], value)
	} else {
		delete(own, infrav1.AcceleratorLabel)
	}
	claim.NodeLabels = labels.Merge(labels.Merge(own, expected.Required.Labels), capacity.HostFacts(host))
	claim.NodeTaints = capacity.MergeTaints(host.Spec.Taints, expected.Required.Taints)
	claim.Configuration = expected.Configuration

	// An amount that was typed is a promise. Of any other, the Node will tell.
	devices := corev1.ResourceList{}
	if expected.Autoscaled {
		for name := range capacity.Devices(advertised.Resources) {
			devices[name] = *resource.NewQuantity(1, resource.DecimalSI)
		}
	}
	for name, amount := range capacity.Devices(expected.Required.Resources) {
		if _, isAdvertised := advertised.Resources[name]; isAdvertised {
			devices[name] = amount
		}
	}
	claim.Devices, claim.AwaitsGPUs = devices, len(devices) > 0
	coveredByLabel := len(devices) == 1 && claim.NodeLabels[infrav1.AcceleratorLabel] != ""
	if expected.Autoscaled && claim.AwaitsGPUs && !coveredByLabel {
		claim.NodeTaints = capacity.MergeTaints(claim.NodeTaints, []corev1.Taint{devicesTaint})
	}
}

// reconcileNode looks after a Node that has joined.
func (r *reconciler) reconcileNode(ctx context.Context, s *claims.Step) error {
	if !s.OwnNode() {
		return r.approveKubelet(ctx, s)
	}
	return errors.Join(r.approveKubelet(ctx, s), r.markForAutoscaler(ctx, s), r.learn(ctx, s))
}

// markForAutoscaler keeps the label and the taint that say that a Node is starting only for as long as they help.
func (r *reconciler) markForAutoscaler(ctx context.Context, s *claims.Step) error {
	value, ours := s.Host.Spec.Claim.NodeLabels[infrav1.AcceleratorLabel]
	_, labelled := s.Node.Labels[infrav1.AcceleratorLabel]
	wanted := labelled
	if offersGPUs := accelerator.Recognised(s.Offered(), s.Machine.Spec.Version) != nil; ours && labelled != offersGPUs {
		expected, err := pools.Expect(ctx, r.client, r.hosts, s.Machine)
		// A Machine that has lost its group is in none that the autoscaler scales.
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if _, typed := expected.Required.Labels[infrav1.AcceleratorLabel]; !typed {
			wanted = (labelled || expected.Autoscaled) && s.AcceleratorLabelResolves(expected.Autoscaled)
		}
	}
	return write.Object(ctx, s.Remote, s.Node, func() {
		if !wanted {
			delete(s.Node.Labels, infrav1.AcceleratorLabel)
		} else if !labelled {
			metav1.SetMetaDataLabel(&s.Node.ObjectMeta, infrav1.AcceleratorLabel, value)
		}
		if !s.Starting() {
			s.Node.Spec.Taints = slices.DeleteFunc(s.Node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&devicesTaint) })
		}
	})
}

// learn records on the host what its Node offers, once that has settled.
func (r *reconciler) learn(ctx context.Context, s *claims.Step) error {
	claim, settled := s.Host.Spec.Claim, s.SettledAt()
	if claim.Configuration == "" || settled.IsZero() || slices.ContainsFunc(s.Node.Spec.Taints, capacity.IsStartupTaint) {
		return nil
	}
	if s.Now.Before(settled) {
		s.RecheckAt(settled)
		return nil
	}
	offer := capacity.Offer{Allocatable: s.Offered(), Capacity: s.Node.Status.Capacity, Overdue: claim.AwaitsGPUs}
	return write.Object(ctx, r.client, s.Host, func() { s.RecheckAt(capacity.Learn(s.Host, claim.Configuration, offer, s.Now, s.Timeouts.GPU)) })
}

// offerChanged passes over a Node's heartbeats.
func offerChanged(before, after *corev1.Node) bool {
	sameStatus := func(a, b corev1.NodeCondition) bool { return a.Type == b.Type && a.Status == b.Status }
	return !maps.EqualFunc(before.Status.Allocatable, after.Status.Allocatable, resource.Quantity.Equal) ||
		!slices.EqualFunc(before.Status.Conditions, after.Status.Conditions, sameStatus) ||
		len(before.Spec.Taints) != len(after.Spec.Taints) || before.Labels[infrav1.AcceleratorLabel] != after.Labels[infrav1.AcceleratorLabel]
}

func (r *reconciler) confirmGPUs(ctx context.Context, s *claims.Step) error {
	return write.Object(ctx, r.client, s.Host, func() { s.Host.Spec.Claim.AwaitsGPUs, s.Host.Spec.SetAside = false, nil })
}

func (r *reconciler) flagGPUs(ctx context.Context, s *claims.Step) error {
	err := write.Object(ctx, r.client, s.Host, func() { s.Host.Spec.SetAside = &infrav1.SetAside{Reason: s.Reason, Message: s.Message} })
	if err == nil {
		r.events.Eventf(s.Host, s.ByoMachine, corev1.EventTypeWarning, s.Reason, "SetAside", "%s", s.Message)
	}
	return err
}
