// Package install puts Kubernetes and a container runtime on a host, and readies the kernel for them.
package install

import (
	"context"
	"errors"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Run carries out the installation that a join Secret holds, if it holds one.
func Run(_ context.Context, _ system.System, secret map[string][]byte, _ Options) error {
	if secret[infrav1.InstallationKey] == nil && secret[infrav1.InstallScriptKey] == nil {
		return nil
	}
	return errors.ErrUnsupported
}

// Release restores what Run changed for a claim.
func Release(context.Context, system.System, Options) error { return nil }
