package testhost

import (
	"context"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

const kubeProxy = "/usr/local/bin/kube-proxy"

// CopyAgent puts byoh-hostagent on the host, as a download would, and starts nothing.
func (h *Host) CopyAgent(ctx context.Context, to string) error {
	return h.copyTool(ctx, tools.HostAgent, to)
}

// CopyKubeProxy puts kube-proxy beside kubelet.
func (h *Host) CopyKubeProxy(ctx context.Context) error {
	return h.copyTool(ctx, tools.KubeProxy, kubeProxy)
}

func (h *Host) copyTool(ctx context.Context, tool tools.Tool, to string) error {
	from, err := tool.Path(ctx)
	if err != nil {
		return err
	}
	return h.CopyIn(ctx, from, to)
}
