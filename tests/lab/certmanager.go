package lab

import (
	"context"
	"path/filepath"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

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
