package byocluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lookup"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// maxDomains is as many as a Cluster takes.
const maxDomains = 100

// failureDomains returns the zones of the hosts that a namespace may claim.
func (r *reconciler) failureDomains(ctx context.Context, namespace string) ([]clusterv1.FailureDomain, error) {
	hosts, err := pools.Hosts(ctx, r.client, namespace)
	if err != nil {
		return nil, err
	}
	zones := sets.New[string]()
	for i := range hosts {
		zones.Insert(hosts[i].Labels[corev1.LabelTopologyZone])
	}
	var domains []clusterv1.FailureDomain
	for _, zone := range sets.List(zones.Delete("")) {
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
	}
	return domains[:min(len(domains), maxDomains)], nil
}

func (r *reconciler) forZoneOf(ctx context.Context, object client.Object) []ctrl.Request {
	host, ok := object.(*infrav1.ByoHost)
	if !ok || host.Labels[corev1.LabelTopologyZone] == "" {
		return nil
	}
	return lookup.Requests(ctx, r.client, &infrav1.ByoClusterList{}, client.InNamespace(host.ClaimNamespace()))
}
