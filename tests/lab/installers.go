package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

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
