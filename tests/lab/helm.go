package lab

import (
	"context"
	"os"
	"os/exec"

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
