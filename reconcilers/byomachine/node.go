package byomachine

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// reconcileNode looks after a Node that has joined.
func (r *reconciler) reconcileNode(ctx context.Context, s *claims.Step) error {
	if !s.OwnNode() {
		return r.approveKubelet(ctx, s)
	}
	return errors.Join(r.approveKubelet(ctx, s), r.markForAutoscaler(ctx, s), markFault(ctx, s), r.learn(ctx, s))
}

// markForAutoscaler keeps the label and the taint that say that a Node is starting only for as long as they help.
func (r *reconciler) markForAutoscaler(ctx context.Context, s *claims.Step) error {
	value, ours := s.Host.Spec.Claim.NodeLabels[infrav1.AcceleratorLabel]
	_, labelled := s.Node.Labels[infrav1.AcceleratorLabel]
	wanted := labelled
	if offersGPUs := accelerator.Recognised(s.NodeAllocatable(), s.Machine.Spec.Version) != nil; ours && labelled != offersGPUs {
		expected, err := pools.Expect(ctx, r.Client, r.Hosts, s.Machine)
		// A Machine that has lost its group is in none that the autoscaler scales.
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if _, setByUser := expected.Required.Labels[infrav1.AcceleratorLabel]; !setByUser {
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
			s.Node.Spec.Taints = slices.DeleteFunc(s.Node.Spec.Taints, func(taint corev1.Taint) bool {
				return taint.MatchTaint(&devicesTaint)
			})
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
	offer := capacity.Offer{Allocatable: s.NodeOffer(), Capacity: s.Node.Status.Capacity, Overdue: claim.AwaitsGPUs}
	labelled := capacity.LabelsDue(s.Node, settled, s.Timeouts.GPU)
	offer.Labels, offer.Young = capacity.LearnableLabels(s.Node, claim.NodeLabels), s.Now.Before(labelled)
	if offer.Young {
		s.RecheckAt(labelled)
	}
	return write.Object(ctx, r.Client, s.Host, func() {
		s.RecheckAt(capacity.Learn(s.Host, claim.Configuration, offer, s.Now, s.Timeouts.GPU))
	})
}

func (r *reconciler) confirmGPUs(ctx context.Context, s *claims.Step) error {
	return write.Object(ctx, r.Client, s.Host, func() {
		s.Host.Spec.Claim.AwaitsGPUs = false
		if s.FlaggedByClaim() {
			s.Host.Spec.SetAside = nil
		}
	})
}

func (r *reconciler) flagGPUs(ctx context.Context, s *claims.Step) error {
	err := write.Object(ctx, r.Client, s.Host, func() { s.Host.Spec.SetAside = claimstate.SetAside(s.Host, s.Reason, s.Message) })
	if err == nil {
		r.Events.Eventf(s.Host, s.ByoMachine, corev1.EventTypeWarning, s.Reason, "SetAside", "%s", s.Message)
	}
	return err
}
