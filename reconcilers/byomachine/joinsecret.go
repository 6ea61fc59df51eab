package byomachine

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bootstraptoken"
	"github.com/fromzero-dev/fromzero/internal/lookup"
	"github.com/fromzero-dev/fromzero/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byomachines/finalizers,verbs=update

// ensureJoinSecret writes, once for each claim, all that the host needs to start kubelet.
func (r *reconciler) ensureJoinSecret(ctx context.Context, s *scope, remote client.Client) (*corev1.Secret, error) {
	secret := joinSecret(s.host)
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, secret, func() (err error) {
		if string(secret.Data[infrav1.JoinClaimIDKey]) == s.host.Spec.Claim.ID {
			return nil
		}
		if secret.Data, err = r.joinData(ctx, s, remote); err != nil {
			return err
		}
		secret.Type = clusterv1.ClusterSecretType
		secret.Labels = map[string]string{infrav1.ManagedLabel: "true", clusterv1.ClusterNameLabel: s.cluster.Name}
		secret.OwnerReferences = nil
		return controllerutil.SetControllerReference(s.byoMachine, secret, r.client.Scheme())
	})
	return secret, err
}

func (r *reconciler) deleteJoinSecret(ctx context.Context, host *infrav1.ByoHost) error {
	// Read live and deleted by version: on a stale view of the host, it could be the next claim's.
	secret, err := lookup.Find[corev1.Secret](ctx, r.live, client.ObjectKeyFromObject(joinSecret(host)))
	if secret != nil && host.HoldsClaim(string(secret.Data[infrav1.JoinClaimIDKey])) {
		err = client.IgnoreNotFound(r.client.Delete(ctx, secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion}))
	}
	if err != nil {
		return fmt.Errorf("deleting the join Secret: %w", err)
	}
	return nil
}

func joinSecret(host *infrav1.ByoHost) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: infrav1.JoinSecretName(host.Name)}}
}

func (r *reconciler) joinData(ctx context.Context, s *scope, remote client.Client) (map[string][]byte, error) {
	endpoint, err := r.endpoint(ctx, s)
	if err != nil {
		return nil, err
	}
	token, err := bootstraptoken.New()
	if err != nil {
		return nil, err
	}
	token.ID = tokenID(s.host)
	kubeconfig, err := endpoint.Kubeconfig(token.Bearer(), "")
	if err != nil {
		return nil, err
	}
	kubeletConfig, err := workload.KubeletConfig(ctx, remote)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		infrav1.JoinClaimIDKey:       []byte(s.host.Spec.Claim.ID),
		infrav1.JoinTokenKey:         []byte(token.Bearer()),
		infrav1.JoinCAKey:            endpoint.CA,
		infrav1.JoinKubeconfigKey:    kubeconfig,
		infrav1.JoinKubeletConfigKey: kubeletConfig,
	}, nil
}

// endpoint is where the Node reaches its cluster: as the Machine's bootstrap data says, if that is ours.
func (r *reconciler) endpoint(ctx context.Context, s *scope) (bootstraptoken.Endpoint, error) {
	bootstrap := s.machine.Spec.Bootstrap
	if bootstrap.ConfigRef.Kind != infrav1.BootstrapKubeconfigKind {
		var pattern client.ObjectKey
		if ref := s.byoMachine.Spec.BootstrapConfigRef; ref != nil {
			pattern = ref.Key(s.byoMachine.Namespace)
		}
		endpoint, err := workload.NodeEndpoint(ctx, r.live, s.cluster, pattern)
		if err != nil {
			return endpoint, wait{reason: infrav1.WaitingForBootstrapDataReason, message: err.Error(), retry: time.Minute}
		}
		return endpoint, nil
	}
	missing := wait{reason: infrav1.WaitingForBootstrapDataReason, message: fmt.Sprintf(
		"BootstrapKubeconfig %s has no data Secret yet; see its Ready condition", bootstrap.ConfigRef.Name)}
	if bootstrap.DataSecretName == nil {
		return bootstraptoken.Endpoint{}, missing
	}
	data, err := lookup.Find[corev1.Secret](ctx, r.client, client.ObjectKey{Namespace: s.machine.Namespace, Name: *bootstrap.DataSecretName})
	if err != nil {
		return bootstraptoken.Endpoint{}, fmt.Errorf("reading the Machine's data Secret: %w", err)
	}
	if data == nil {
		missing.retry = time.Second
		return bootstraptoken.Endpoint{}, missing
	}
	return bootstraptoken.EndpointIn(data.Data[infrav1.DataSecretKey])
}
