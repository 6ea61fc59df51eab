package byocluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// maxDomains is as many as a Cluster takes.
const maxDomains = 100

// failureDomains returns those that were migrated, and the zones of the hosts that the cluster may claim.
func (r *reconciler) failureDomains(ctx context.Context, byoCluster *infrav1.ByoCluster) ([]clusterv1.FailureDomain, error) {
	index, err := r.hosts.HostIndex(ctx)
	if err != nil {
		return nil, err
	}
	zones := sets.New[string]()
	for _, host := range index.Hosts(byoCluster.Namespace, labels.Everything()) {
		zones.Insert(host.Labels[corev1.LabelTopologyZone])
	}
	var domains []clusterv1.FailureDomain
	if err := json.Unmarshal([]byte(cmp.Or(byoCluster.Annotations[infrav1.FailureDomainsAnnotation], "null")), &domains); err != nil {
		return nil, fmt.Errorf("the annotation %s: %w", infrav1.FailureDomainsAnnotation, err)
	}
	for _, domain := range domains {
		zones.Delete(domain.Name)
	}
	for _, zone := range sets.List(zones.Delete("")) {
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
	}
	return domains[:min(len(domains), maxDomains)], nil
}

func (r *reconciler) onZoneChange(ctx context.Context, change pools.Change, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	if change.Zone() {
		for _, request := range lookup.Requests(ctx, r.client, &infrav1.ByoClusterList{}, client.InNamespace(change.Namespace())) {
			queue.Add(request)
		}
	}
}
