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
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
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
	switch {
	case s.host != nil && !s.host.Releasing():
		return nil
	case s.hadNode():
		return wait{reason: infrav1.HostLostReason, message: "the machine no longer has its host; delete the Machine to get another"}
	case s.byoMachine.Spec.ProviderID != "" || s.host != nil:
		if err := r.withdraw(ctx, s); err != nil {
			return err
		}
	}
	if err := s.readyToClaim(); err != nil {
		return err
	}
	promise, err := pools.Promise(ctx, r.client, s.machine)
	if err != nil {
		return fmt.Errorf("reading what the group promises: %w", err)
	}
	demand, err := placement.NewDemand(s.byoMachine.Spec.ByoMachineConfig, promise)
	if err != nil {
		return wait{reason: infrav1.InvalidSpecReason, message: err.Error()}
	}
	hosts, err := pools.Hosts(ctx, r.client, s.byoMachine.Namespace)
	if err != nil {
		return err
	}
	host, err := r.choose(demand.For(s.machine.Spec), hosts)
	if errors.As(err, new(wait)) {
		// A choice that lost its race is withdrawn, so that the machine is seen to be waiting.
		if err := write.Object(ctx, r.client, s.byoMachine, func() { s.byoMachine.Spec.Claim = nil }); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	nodeLabels := labels.Merge(labels.Merge(capacity.HostLabels(host), promise.Labels), capacity.HostFacts(host))
	err = r.take(ctx, s, host, func(claim *infrav1.HostClaim) {
		claim.NodeLabels, claim.NodeTaints = nodeLabels, capacity.MergeTaints(host.Spec.Taints, promise.Taints)
		claim.AwaitsGPUs = placement.AlwaysHasGPUs(demand, hosts)
	})
	if err != nil {
		r.reservations.cancel(host)
		return err
	}
	claimSeconds.Observe(time.Since(s.byoMachine.CreationTimestamp.Time).Seconds())
	return nil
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

// hadNode also asks the Machine's spec, where Cluster API records the same thing outside any status.
func (s *scope) hadNode() bool {
	return s.byoMachine.Status.Initialization.Provisioned || s.machine != nil && s.machine.Spec.ProviderID != ""
}

func (s *scope) usesKubeadm() bool { return s.byoMachine.Spec.JoinMode != infrav1.JoinModeTLSBootstrap }

func (s *scope) readyToClaim() error {
	switch bootstrap := s.machine.Spec.Bootstrap; {
	case !s.machine.DeletionTimestamp.IsZero():
		return wait{reason: infrav1.WaitingForMachineReason, message: "the Machine is being deleted"}
	case s.usesKubeadm() && bootstrap.ConfigRef.Kind == infrav1.BootstrapKubeconfigKind:
		return wait{reason: infrav1.InvalidSpecReason, message: "a BootstrapKubeconfig gives no kubeadm data; set joinMode: tlsBootstrap in the ByoMachineTemplate"}
	case s.usesKubeadm() && bootstrap.DataSecretName == nil:
		// It may be long in coming, as a worker's is until the control plane is up.
		return wait{reason: infrav1.WaitingForBootstrapDataReason, message: "the Machine has no bootstrap data yet; see its BootstrapConfigReady condition"}
	}
	return nil
}

func (r *reconciler) choose(demand placement.Demand, hosts []infrav1.ByoHost) (*infrav1.ByoHost, error) {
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
func (r *reconciler) take(ctx context.Context, s *scope, host *infrav1.ByoHost, complete func(*infrav1.HostClaim)) error {
	byoMachine, claim := s.byoMachine, s.newClaim()
	err := write.Object(ctx, r.client, byoMachine, func() {
		if byoMachine.DeletionTimestamp.IsZero() {
			controllerutil.AddFinalizer(byoMachine, infrav1.ByoMachineFinalizer)
		}
		byoMachine.Spec.Claim = &infrav1.MachineClaim{ID: claim.ID, Host: infrav1.Reference{Name: host.Name}}
		if host.Namespace != byoMachine.Namespace {
			byoMachine.Spec.Claim.Host.Namespace = host.Namespace
		}
	})
	if err != nil {
		return err
	}
	err = write.Object(ctx, r.client, host, func() {
		complete(&claim)
		host.SetClaim(claim, byoMachine.Spec.JoinMode)
	})
	if err != nil {
		return err
	}
	s.host = host
	r.events.Eventf(host, byoMachine, corev1.EventTypeNormal, "Claimed", "Claim", "Claimed by Machine %s", claim.Machine)
	return nil
}

func (s *scope) newClaim() infrav1.HostClaim {
	claim := infrav1.HostClaim{
		ID:         string(uuid.NewUUID()),
		Namespace:  s.byoMachine.Namespace,
		Cluster:    s.byoMachine.Labels[clusterv1.ClusterNameLabel],
		Machine:    s.byoMachine.Name,
		ByoMachine: s.byoMachine.Name,
	}
	if s.machine != nil {
		claim.Machine = s.machine.Name
	}
	return claim
}

// withdraw gives up a host that never became the machine's Node, so that another can be tried.
func (r *reconciler) withdraw(ctx context.Context, s *scope) error {
	if s.host != nil {
		if err := r.revokeCredentials(ctx, s); err != nil {
			return err
		}
	}
	err := write.Object(ctx, r.client, s.byoMachine, func() { s.byoMachine.Spec.Claim, s.byoMachine.Spec.ProviderID = nil, "" })
	if err == nil {
		s.host = nil
	}
	return err
}
