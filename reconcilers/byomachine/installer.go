package byomachine

import (
	"context"
	"errors"
)

// installation returns the keys of the join Secret that tell the host how to install Kubernetes.
func (r *reconciler) installation(_ context.Context, s *scope) (map[string][]byte, error) {
	if s.host.Status.SkipInstallation || s.byoMachine.Spec.InstallerRef == nil {
		return nil, nil
	}
	return nil, errors.ErrUnsupported
}
