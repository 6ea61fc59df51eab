package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// Around makes a Lab of a cluster in which the caller installs Cluster API and the manager.
func Around(ctx context.Context, cluster *Cluster) (*Lab, error) {
	checkout, err := tools.Checkout(ctx)
	return &Lab{Cluster: cluster, checkout: checkout}, err
}

// Helm runs helm as an administrator and returns its stdout. An error quotes its stderr.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	helm, err := tools.Helm.Path(ctx)
	if err != nil {
		return "", err
	}
	home := c.path("helm")
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.KubeconfigPath, "KUBECACHEDIR="+home,
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	stdout, _, err := process.Output(cmd)
	return stdout, err
}

// StartCertManager installs cert-manager's CRDs and runs its controllers, which log as "cert-manager".
// Its webhook is not run.
func (c *Cluster) StartCertManager(ctx context.Context) error {
	module, err := tools.ModuleDir(ctx, "github.com/cert-manager/cert-manager")
	if err != nil {
		return err
	}
	if err := c.apply(ctx, filepath.Join(module, "deploy", "crds")); err != nil {
		return err
	}
	if err := c.awaitCRDs(ctx); err != nil {
		return err
	}
	_, err = c.run(ctx, tools.CertManager, "--kubeconfig="+c.KubeconfigPath)
	return err
}

// PublishEndpoints starts the controller that tells kube-proxy which pods are behind a Service.
func (c *Cluster) PublishEndpoints(ctx context.Context) error {
	kubeconfig, err := c.userKubeconfig(user.KubeControllerManager)
	if err != nil {
		return err
	}
	_, err = c.run(ctx, tools.ControllerManager, "--kubeconfig="+kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=endpointslice", "--use-service-account-credentials")
	return err
}

// RunManager runs the manager as an administrator, for a spec that expects it to end by itself.
func (c *Cluster) RunManager(ctx context.Context) error {
	manager, err := tools.Manager.Path(ctx)
	if err != nil {
		return err
	}
	_, _, err = process.Output(exec.CommandContext(ctx, manager, "--kubeconfig="+c.KubeconfigPath,
		"--webhook-bind-address=127.0.0.1:0", "--metrics-addr=0", "--health-probe-bind-address=0"))
	return err
}
