package lab

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

var clusterAPIAccount = client.ObjectKey{Namespace: "capi-system", Name: "capi-manager"}

func clusterAPIManifests(ctx context.Context) ([]client.Object, error) {
	module, err := tools.ModuleDir(ctx, "sigs.k8s.io/cluster-api")
	if err != nil {
		return nil, err
	}
	return kustomize(ctx, module, "core/config/default")
}

func (l *Lab) startClusterAPI(ctx context.Context) error {
	if err := l.awaitClusterAPIRole(ctx); err != nil {
		return err
	}
	kubeconfig, err := l.serviceAccountKubeconfig(ctx, clusterAPIAccount)
	if err != nil {
		return err
	}
	serving, err := l.authority.issueServer(l.path("pki", "cluster-api"), loopback)
	if err != nil {
		return err
	}
	health, err := reservePort(loopback)
	if err != nil {
		return err
	}
	gates := append([]string{"MachinePool=true", "ClusterTopology=true"}, l.opts.FeatureGates...)
	controller, err := l.run(ctx, tools.ClusterAPI,
		"--kubeconfig="+kubeconfig,
		"--feature-gates="+strings.Join(gates, ","),
		// Cluster API takes no address for its webhooks: of all the lab's ports, this one is not loopback's alone.
		fmt.Sprint("--webhook-port=", l.clusterAPIWebhooks.Port()),
		"--webhook-cert-dir="+filepath.Dir(serving.certFile),
		"--health-addr="+health.String(),
		"--diagnostics-address=0",
	)
	if err != nil {
		return err
	}
	return controller.Await(ctx, answersOK(http.DefaultClient, "http://"+health.String()+"/readyz"))
}

// awaitClusterAPIRole waits for the controller manager to fill Cluster API's aggregated role.
// Started sooner, Cluster API is refused and backs off.
func (l *Lab) awaitClusterAPIRole(ctx context.Context) error {
	key := client.ObjectKey{Name: "capi-aggregated-manager-role"}
	err := wait.PollUntilContextTimeout(ctx, pollInterval, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		var role rbacv1.ClusterRole
		err := l.Client.Get(ctx, key, &role)
		return len(role.Rules) > 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the rules of ClusterRole %s: %w", key.Name, err)
	}
	return nil
}
