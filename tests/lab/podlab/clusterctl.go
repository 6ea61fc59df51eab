package podlab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
)

const clusterAPIModule = "sigs.k8s.io/cluster-api"

// A provider is one of Cluster API's own. Its release is remade from its Go module.
type provider struct {
	name, kind string
	// label is clusterctl's name for its folder in a repository.
	label  string
	source string
	tool   tools.Tool
}

var providers = []provider{
	{"cluster-api", "CoreProvider", "cluster-api", "core", tools.ClusterAPI},
	{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "bootstrap/kubeadm", tools.KubeadmBootstrap},
	{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "controlplane/kubeadm", tools.KubeadmControlPlane},
}

// Clusterctl runs the real clusterctl and returns its stdout. Its provider byoh is the one in dist/.
// variables are for templates, each as NAME=value.
func (l *Lab) Clusterctl(ctx context.Context, variables []string, args ...string) (string, error) {
	clusterctl, err := tools.Clusterctl.Path(ctx)
	if err != nil {
		return "", err
	}
	// clusterctl tries cert-manager in this namespace, and deletes it. While that lasts, it takes cert-manager for missing.
	if _, _, err := l.Kubectl(ctx, "", "wait", "--for=delete", "namespace/cert-manager-test"); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, clusterctl, append(args, "--config", l.clusterctlConfig())...)
	cmd.Env = append(l.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "XDG_CONFIG_HOME="+l.Dir, "CLUSTER_TOPOLOGY=true")
	cmd.Env = append(cmd.Env, variables...)
	stdout, _, err := process.Output(cmd)
	return stdout, err
}

func (l *Lab) clusterctlConfig() string {
	return filepath.Join(l.Dir, "clusterctl.yaml")
}

func (l *Lab) installClusterAPI(ctx context.Context) error {
	const entry = "- {name: %s, type: %s, url: %q}\n"
	config := fmt.Appendf([]byte("providers:\n"), entry, "byoh", "InfrastructureProvider",
		filepath.Join(l.Checkout, "dist", "infrastructure-byoh", "latest", "infrastructure-components.yaml"))
	for _, p := range providers {
		image := testhost.ImageRepository + "/" + p.label + ":local"
		if err := l.loadProgram(ctx, p.tool, image); err != nil {
			return err
		}
		components, err := l.writeRepository(ctx, p, image)
		if err != nil {
			return err
		}
		config = fmt.Appendf(config, entry, p.name, p.kind, components)
	}
	if err := os.WriteFile(l.clusterctlConfig(), config, 0o600); err != nil {
		return err
	}
	_, err := l.Clusterctl(ctx, nil, "init", "--wait-providers")
	return err
}

// loadProgram gives the Node an image with the program as /manager.
func (l *Lab) loadProgram(ctx context.Context, tool tools.Tool, image string) error {
	program, programErr := tool.Path(ctx)
	release, releaseErr := tools.Release.Path(ctx)
	roots, rootsErr := tools.CABundle.Path(ctx)
	if err := errors.Join(programErr, releaseErr, rootsErr); err != nil {
		return err
	}
	archive := filepath.Join(l.Dir, "image.tar")
	build := exec.CommandContext(ctx, release, "image", image, archive, "--binary", runtime.GOARCH+"="+program, "--ca-bundle", roots)
	if _, _, err := process.Output(build); err != nil {
		return err
	}
	return l.Node.ImportImage(ctx, archive)
}

var stagingImage = regexp.MustCompile(`image: \S+:main`)

// writeRepository makes a local repository of a provider, and returns the path of its components.
func (l *Lab) writeRepository(ctx context.Context, p provider, image string) (string, error) {
	module, err := tools.ModuleDir(ctx, clusterAPIModule)
	if err != nil {
		return "", err
	}
	components, _, err := l.Kubectl(ctx, "", "kustomize", filepath.Join(module, p.source, "config", "default"))
	if err != nil {
		return "", err
	}
	components = stagingImage.ReplaceAllLiteralString(components, "image: "+image)
	components = strings.ReplaceAll(components, "imagePullPolicy: Always", "imagePullPolicy: Never")

	_, version, _ := strings.Cut(filepath.Base(module), "@")
	folder := filepath.Join(l.Dir, "providers", p.label, version)
	path := filepath.Join(folder, "components.yaml")
	return path, errors.Join(
		os.MkdirAll(folder, 0o700),
		os.Symlink(filepath.Join(module, "metadata.yaml"), filepath.Join(folder, "metadata.yaml")),
		os.WriteFile(path, []byte(components), 0o600),
	)
}
