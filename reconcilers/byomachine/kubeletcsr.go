package byomachine

import (
	"context"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/bootstraptoken"
	"github.com/fromzero-dev/fromzero/internal/certrequest"
	"github.com/fromzero-dev/fromzero/internal/workload"
)

// approveKubelet approves the requests that were made with this claim's token for this host's own Node.
// It leaves all others pending.
func approveKubelet(ctx context.Context, remote client.Client, host *infrav1.ByoHost) error {
	var pending certificatesv1.CertificateSigningRequestList
	if err := remote.List(ctx, &pending, client.MatchingFields{workload.PendingForNodeField: host.Name}); err != nil {
		return fmt.Errorf("listing kubelet's certificate requests: %w", err)
	}
	kubelet := certrequest.Identity{
		Signer: certificatesv1.KubeAPIServerClientKubeletSignerName,
		User:   workload.NodeUserPrefix + host.Name,
		Groups: []string{"system:nodes"},
	}
	for i := range pending.Items {
		csr := &pending.Items[i]
		if id, ok := bootstraptoken.IDOfUser(csr.Spec.Username); !ok || id != tokenID(host) || kubelet.Check(csr) != nil {
			continue
		}
		certrequest.Decide(csr, certificatesv1.CertificateApproved, "The request is from a claimed host, for its own Node.")
		if err := remote.SubResource("approval").Update(ctx, csr); err != nil {
			return fmt.Errorf("approving %s: %w", csr.Name, err)
		}
	}
	return nil
}
