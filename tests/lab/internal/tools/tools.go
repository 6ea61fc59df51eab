// Package tools finds the programs that the lab runs.
package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
)

// A Tool is a file or folder that make provides, unless an environment variable names another.
type Tool struct {
	name     string
	variable string
	target   string
	folder   func(context.Context) (string, error)
}

// The Makefile uses the same names and variables.
var (
	Etcd              = Tool{"etcd", "ETCD", "lab-tools", Cache}
	APIServer         = Tool{"kube-apiserver", "KUBE_APISERVER", "lab-tools", Cache}
	ControllerManager = Tool{"kube-controller-manager", "KUBE_CONTROLLER_MANAGER", "lab-tools", Cache}
	Scheduler         = Tool{"kube-scheduler", "KUBE_SCHEDULER", "lab-tools", Cache}
	Kubectl           = Tool{"kubectl", "KUBECTL", "lab-tools", Cache}
	ClusterAPI        = Tool{"cluster-api", "CLUSTER_API", "lab-tools", Cache}

	Kubelet    = Tool{"kubelet", "KUBELET", "host-tools", Cache}
	Kubeadm    = Tool{"kubeadm", "KUBEADM", "host-tools", Cache}
	KubeProxy  = Tool{"kube-proxy", "KUBE_PROXY", "host-tools", Cache}
	CNIPlugins = Tool{"cni-plugins", "CNI_PLUGINS", "host-tools", Cache}
	HostRootFS = Tool{"rootfs", "HOST_ROOTFS", "host-tools", Cache}

	VMRootFS   = Tool{"vm-rootfs", "VM_ROOTFS", "vm-tools", Cache}
	GuestAgent = Tool{"tests/guestagent", "FROMZERO_GUESTAGENT", "vm-tools", bin}
	// PreviousKubernetes is a folder of the programs of the minor version before.
	PreviousKubernetes = Tool{"previous-kubernetes", "PREVIOUS_KUBERNETES", "upgrade-tools", Cache}

	KubeadmBootstrap    = Tool{"kubeadm-bootstrap", "KUBEADM_BOOTSTRAP", "host-tools", Cache}
	KubeadmControlPlane = Tool{"kubeadm-control-plane", "KUBEADM_CONTROL_PLANE", "host-tools", Cache}

	Manager        = Tool{"manager", "FROMZERO_MANAGER", "build", bin}
	HostAgent      = Tool{"byoh-hostagent", "FROMZERO_HOSTAGENT", "build", bin}
	Plugin         = Tool{"kubectl-fromzero", "FROMZERO_PLUGIN", "build", bin}
	VCloudProvider = Tool{"vcloud-provider", "FROMZERO_VCLOUD_PROVIDER", "build", bin}
	DevicePlugin   = Tool{"tests/deviceplugin", "FROMZERO_DEVICEPLUGIN", "host-tools", bin}

	// These are only ever the user's own: make does not provide them.
	Prometheus = Tool{name: "prometheus", variable: "PROMETHEUS"}
	Autoscaler = Tool{name: "cluster-autoscaler", variable: "CLUSTER_AUTOSCALER"}
)

// Name returns the tool's usual file name.
func (t Tool) Name() string {
	return t.name
}

// Overridden reports whether the tool's environment variable is set.
func (t Tool) Overridden() bool {
	return os.Getenv(t.variable) != ""
}

// Path returns where the tool is, or an error that says how to get it.
func (t Tool) Path(ctx context.Context) (string, error) {
	if t.Overridden() {
		return t.overridePath(ctx)
	}
	if t.folder == nil {
		return "", fmt.Errorf("%s is needed: set %s to its path", t.name, t.variable)
	}
	folder, err := t.folder(ctx)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, t.name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing: run `make %s`, or set %s to its path", t.name, t.target, t.variable)
	}
	return path, nil
}

// overridePath reads a relative path as make does, though go test runs in each package's folder.
func (t Tool) overridePath(ctx context.Context) (string, error) {
	path := os.Getenv(t.variable)
	if !filepath.IsAbs(path) {
		checkout, err := Checkout(ctx)
		if err != nil {
			return "", err
		}
		path = filepath.Join(checkout, path)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s does not name %s: %w", t.variable, t.name, err)
	}
	return path, nil
}

// Checkout returns the root of this repository.
func Checkout(ctx context.Context) (string, error) {
	return ModuleDir(ctx, "github.com/fromzero-dev/fromzero")
}

// ModuleDir returns the folder that holds a module's source, at the version in go.mod.
func ModuleDir(ctx context.Context, module string) (string, error) {
	dir, _, err := process.Output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	return strings.TrimSpace(dir), err
}

// Cache returns the folder that make installs the tools in.
func Cache(context.Context) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "fromzero", "tools"), err
}

func bin(ctx context.Context) (string, error) {
	checkout, err := Checkout(ctx)
	return filepath.Join(checkout, "bin"), err
}
