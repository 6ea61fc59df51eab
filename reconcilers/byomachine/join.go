package byomachine

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lookup"
	"github.com/fromzero-dev/fromzero/internal/workload"
	"github.com/fromzero-dev/fromzero/internal/write"
)

// join takes a claimed host to the point where its Node exists and its join credentials do not.
func (r *reconciler) join(ctx context.Context, s *scope) error {
	// Not before the claim holds: Cluster API deletes the Node that a deleted machine's provider ID names.
	err := write.Object(ctx, r.client, s.byoMachine, func() { s.byoMachine.Spec.ProviderID = infrav1.ProviderID(s.host.Name) })
	if err != nil || s.host.Spec.Claim.Joined {
		return err
	}
	remote, err := r.remote(ctx, s)
	if err != nil {
		return err
	}
	node, err := lookup.Find[corev1.Node](ctx, remote, client.ObjectKey{Name: s.host.Name})
	switch {
	case err != nil:
		return fmt.Errorf("reading Node %s: %w", s.host.Name, err)
	case node != nil && !workload.IsHost(node):
		return wait{reason: infrav1.NodeNameTakenReason, message: fmt.Sprintf(
			"the cluster already has a Node named %s that is not this host's; delete that Node or rename the host", node.Name)}
	case node != nil && s.host.Spec.BootstrapSecret == nil:
		return removeLeftoverNode(ctx, remote, node)
	case node != nil && s.host.ClaimPhase() == infrav1.ClaimJoined:
		return r.finishJoin(ctx, s, remote, node)
	}
	if err := r.offerCredentials(ctx, s, remote); err != nil {
		return err
	}
	if err := approveKubelet(ctx, remote, s.host); err != nil {
		return err
	}
	return wait{reason: infrav1.WaitingForNodeReason, message: agentNews(s.host, "to register its Node"), retry: joinTokenTTL / 3}
}

// removeLeftoverNode deletes a Node from before this claim: kubelet would take it over with its old
// labels and taints.
func removeLeftoverNode(ctx context.Context, remote client.Client, node *corev1.Node) error {
	if _, err := workload.DeleteNode(ctx, remote, node.Name); err != nil {
		return err
	}
	return wait{reason: infrav1.NodeNameTakenReason, message: fmt.Sprintf("waiting for the Node %s of an earlier claim to go", node.Name)}
}

func (r *reconciler) finishJoin(ctx context.Context, s *scope, remote client.Client, node *corev1.Node) error {
	// Kubelet has registered the labels that it may.
	err := write.Object(ctx, remote, node, func() { node.Labels = labels.Merge(node.Labels, s.host.Spec.Claim.NodeLabels) })
	if err != nil {
		return err
	}
	if err := revokeToken(ctx, remote, s.host); err != nil {
		return err
	}
	if err := r.deleteJoinSecret(ctx, s.host); err != nil {
		return err
	}
	return write.Object(ctx, r.client, s.host, func() {
		s.host.Spec.Claim.Joined = true
		s.host.Spec.BootstrapSecret = nil
	})
}

// agentNews words a wait for the host, with whatever is known to hold it up.
func agentNews(host *infrav1.ByoHost, task string) string {
	news := fmt.Sprintf("waiting for host %s %s", host.Name, task)
	if connected := host.Status.Conditions.Get(infrav1.AgentConnectedCondition); !connected.IsTrue() {
		return news + ": " + connected.Message
	}
	switch own := host.Status.Conditions.Get(infrav1.NodeBootstrapSucceededCondition); {
	case own.Reason == infrav1.JoinFailedReason, own.Reason == infrav1.CleanupFailedReason:
		return news + ": " + own.Message
	case own.IsTrue() && !host.Releasing():
		return news + ": kubelet has started; if this lasts, run journalctl -u kubelet on the host"
	}
	return news
}
