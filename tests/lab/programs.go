package lab

import (
	"context"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// PluginPath returns the kubectl plugin that `make build` wrote, or that FROMZERO_PLUGIN names.
func PluginPath(ctx context.Context) (string, error) {
	return tools.Plugin.Path(ctx)
}

// VCloudProviderPath returns the vcloud-provider that `make build` wrote, or that FROMZERO_VCLOUD_PROVIDER names.
func VCloudProviderPath(ctx context.Context) (string, error) {
	return tools.VCloudProvider.Path(ctx)
}
