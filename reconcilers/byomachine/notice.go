package byomachine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/workload"
)

// emptyRetry notices a Node that its pods have left. We do not watch the workload cluster's pods.
const emptyRetry = 5 * time.Second

// giveNotice tells the Node's pods, and evicts them just soon enough for each to have its grace period. Until then the
// notice can be withdrawn with no harm done. A Node with no pods gives way at once.
func (r *reconciler) giveNotice(ctx context.Context, s *claims.Step) error {
	s.RecheckAt(s.Now.Add(emptyRetry))
	taint := corev1.Taint{
		Key: infrav1.InterruptionTaint, Value: strconv.FormatInt(s.NoticeEnds().Unix(), 10), Effect: corev1.TaintEffectNoSchedule,
	}
	told := slices.Contains(s.Node.Spec.Taints, taint)
	// The taint comes first, so that no pod arrives after the Node is found empty.
	err := write.Object(ctx, s.Remote, s.Node, func() {
		if !told {
			s.Node.Spec.Taints = append(withoutNotice(s.Node.Spec.Taints), taint)
		}
	})
	var pods []corev1.Pod
	if err == nil {
		pods, err = workload.Workloads(ctx, s.Remote, workload.OnNode(s.Node.Name))
	}
	switch {
	case err != nil:
		// The notice ends on time all the same, which an error's back-off would put at risk.
		claims.BestEffort(ctx, err)
		return nil
	case len(pods) == 0:
		return r.giveWay(ctx, s)
	case !told:
		r.announceNotice(ctx, s, pods)
	}
	return r.evictInTime(ctx, s, pods)
}

// evictInTime evicts each pod whose grace period would otherwise outlast the notice.
func (r *reconciler) evictInTime(ctx context.Context, s *claims.Step, pods []corev1.Pod) error {
	due := slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		grace := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		grace = min(grace, int64(s.Host.Spec.Earmark.NoticeSeconds))
		at := s.NoticeEnds().Add(-time.Duration(grace)*time.Second - workload.DrainRetry)
		if s.Now.Before(at) {
			s.RecheckAt(at)
		}
		return s.Now.Before(at) || !pod.DeletionTimestamp.IsZero()
	})
	if len(due) == 0 {
		return nil
	}
	s.RecheckAt(s.Now.Add(workload.DrainRetry))
	if awaited, err := r.stillAwaited(ctx, s); !awaited {
		return err
	}
	for i := range due {
		// A disruption budget refuses with this code.
		if err := s.Remote.SubResource("eviction").Create(ctx, &due[i], &policyv1.Eviction{}); !apierrors.IsTooManyRequests(err) {
			claims.BestEffort(ctx, client.IgnoreNotFound(err))
		}
	}
	return nil
}

func (r *reconciler) announceNotice(ctx context.Context, s *claims.Step, pods []corev1.Pod) {
	r.Events.Eventf(s.Machine, s.Host, corev1.EventTypeWarning, "Interrupted", "Reclaim", "Machine %s: %s", s.Machine.Name, s.Message)
	message := fmt.Sprintf("Node %s is interruptible, and its host is taken back at %s",
		s.Node.Name, s.NoticeEnds().UTC().Format(time.RFC3339))
	for i := range pods {
		pod, now := &pods[i], metav1.NewTime(s.Now)
		claims.BestEffort(ctx, s.Remote.Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: fmt.Sprintf("%.200s.%x", pod.Name, s.Now.UnixNano())},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: "Interrupted", Message: message,
			Source:         corev1.EventSource{Component: "fromzero"},
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}))
	}
}

// deletePods ends the pods that a budget has held. Left bound to the Node's name, they would be the host's next Node's.
func deletePods(ctx context.Context, s *claims.Step) error {
	if !s.OwnNode() {
		return nil
	}
	pods, err := workload.Workloads(ctx, s.Remote, workload.OnNode(s.Node.Name))
	for i := range pods {
		if pods[i].DeletionTimestamp.IsZero() {
			err = errors.Join(err, client.IgnoreNotFound(s.Remote.Delete(ctx, &pods[i], client.Preconditions{UID: &pods[i].UID})))
		}
	}
	return err
}

// withdrawNotice lets pods back onto a Node whose host is no longer being taken back.
func withdrawNotice(ctx context.Context, s *claims.Step) error {
	if s.Paused || !s.KeepsNode() {
		return nil
	}
	return write.Object(ctx, s.Remote, s.Node, func() { s.Node.Spec.Taints = withoutNotice(s.Node.Spec.Taints) })
}

func withoutNotice(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(taints, func(taint corev1.Taint) bool { return taint.Key == infrav1.InterruptionTaint })
}
