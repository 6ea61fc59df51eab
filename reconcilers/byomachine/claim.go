package byomachine

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/placement"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/write"
)

// claim leaves the scope with a host that holds the machine's claim.
func (r *reconciler) claim(ctx context.Context, s *scope) error {
	if err := s.parentsReady(); err != nil {
		return err
	}
	switch spec := s.byoMachine.Spec; {
	case s.host != nil && !s.host.Releasing():
		return nil
	case s.host != nil || spec.ProviderID != "":
		return wait{reason: infrav1.HostLostReason, message: "the machine no longer has its host; delete the Machine to get another"}
	case !s.machine.DeletionTimestamp.IsZero():
		return wait{reason: infrav1.WaitingForMachineReason, message: "the Machine is being deleted"}
	case spec.JoinMode != infrav1.JoinModeTLSBootstrap:
		return wait{reason: infrav1.InvalidSpecReason, message: "this release does not join hosts with kubeadm; set joinMode: tlsBootstrap in the ByoMachineTemplate"}
	}
	promise, err := pools.Promise(ctx, r.client, s.machine)
	if err != nil {
		return fmt.Errorf("reading what the group promises: %w", err)
	}
	host, err := r.choose(ctx, s, promise)
	if errors.As(err, new(wait)) {
		// A choice that lost its race is withdrawn, so that the machine is seen to be waiting.
		if err := write.Object(ctx, r.client, s.byoMachine, func() { s.byoMachine.Spec.Claim = nil }); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return r.take(ctx, s, host, promise)
}

func (s *scope) parentsReady() error {
	switch {
	case s.machine == nil:
		return wait{reason: infrav1.WaitingForMachineReason, message: "no Machine names this object in spec.infrastructureRef yet"}
	case s.cluster == nil:
		return wait{reason: infrav1.WaitingForClusterReason, message: fmt.Sprintf("Cluster %s does not exist", s.machine.Spec.ClusterName)}
	case s.host == nil && !ptr.Deref(s.cluster.Status.Initialization.InfrastructureProvisioned, false):
		return wait{reason: infrav1.WaitingForClusterInfrastructureReason, message: fmt.Sprintf("the infrastructure of Cluster %s is not provisioned; see its InfrastructureReady condition", s.cluster.Name)}
	}
	return nil
}

func (r *reconciler) choose(ctx context.Context, s *scope, promise capacity.Node) (*infrav1.ByoHost, error) {
	demand, err := placement.NewDemand(s.byoMachine.Spec.ByoMachineConfig, promise)
	if err != nil {
		return nil, wait{reason: infrav1.InvalidSpecReason, message: err.Error()}
	}
	hosts, err := pools.Hosts(ctx, r.client, s.byoMachine.Namespace)
	if err != nil {
		return nil, err
	}
	host, refusal, contested := r.reservations.choose(demand, hosts)
	if host != nil {
		return host, nil
	}
	none := wait{reason: infrav1.HostsUnavailableReason, message: refusal.String()}
	if contested {
		none.retry = time.Second // A reservation that lapses sends no event.
	}
	return nil, none
}

// take records the choice on the machine, then swaps the claim onto the host. Each write succeeds only on
// the version that we read, so no host gets two machines; and whatever happens between the two, the
// machine knows which host to look at.
func (r *reconciler) take(ctx context.Context, s *scope, host *infrav1.ByoHost, promise capacity.Node) error {
	id := string(uuid.NewUUID())
	err := write.Object(ctx, r.client, s.byoMachine, func() {
		controllerutil.AddFinalizer(s.byoMachine, infrav1.ByoMachineFinalizer)
		s.byoMachine.Spec.Claim = &infrav1.MachineClaim{ID: id, Host: infrav1.Reference{Name: host.Name}}
	})
	if err == nil {
		err = write.Object(ctx, r.client, host, func() {
			host.SetClaim(infrav1.HostClaim{
				ID:         id,
				Namespace:  s.byoMachine.Namespace,
				Cluster:    s.cluster.Name,
				Machine:    s.machine.Name,
				ByoMachine: s.byoMachine.Name,
				NodeLabels: labels.Merge(labels.Merge(capacity.HostLabels(host), promise.Labels), capacity.HostFacts(host)),
				NodeTaints: capacity.MergeTaints(host.Spec.Taints, promise.Taints),
			}, s.byoMachine.Spec.JoinMode)
		})
	}
	if err != nil {
		r.reservations.cancel(host)
		return err
	}
	s.host = host
	r.events.Eventf(host, s.byoMachine, corev1.EventTypeNormal, "Claimed", "Claim", "Claimed by Machine %s", s.machine.Name)
	return nil
}
