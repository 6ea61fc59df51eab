package testhost

import (
	"context"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// CopyAgent puts byoh-hostagent on the host, as a download would, and starts nothing.
func (h *Host) CopyAgent(ctx context.Context, to string) error {
	return h.copyTool(ctx, tools.HostAgent, to)
}

// CopyKubeProxy puts kube-proxy beside kubelet.
func (h *Host) CopyKubeProxy(ctx context.Context) error {
	return h.copyTool(ctx, tools.KubeProxy, "/usr/local/bin/kube-proxy")
}
