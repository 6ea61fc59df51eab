// Package k8sinstallerconfig is our installer: it tells a host, as data, where to get Kubernetes.
package k8sinstallerconfig

import ctrl "sigs.k8s.io/controller-runtime"

// Setup adds the reconciler to a manager.
func Setup(ctrl.Manager) error { return nil }
