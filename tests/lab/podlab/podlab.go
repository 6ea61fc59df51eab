// Package podlab is a management cluster in which controllers run as pods, on one real test host.
// It has cert-manager and Cluster API, and is for installing Fromzero as its users do.
//
// It needs root, `make install-tools`, and a network namespace of its own, as `make e2e` gives it.
package podlab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
)

// A Lab is a cluster with one Node.
type Lab struct {
	*lab.Lab

	Network *testhost.Network
	Node    *testhost.Host
	// Checkout is the root of this repository.
	Checkout string
}

// Start starts a lab. The context bounds only the start; the lab runs until Stop.
func Start(ctx context.Context) (*Lab, error) {
	network, err := testhost.NewNetwork(ctx)
	if err != nil {
		return nil, err
	}
	return StartOn(ctx, network)
}

// StartOn is Start for a process that has its network already.
func StartOn(ctx context.Context, network *testhost.Network) (*Lab, error) {
	node, err := network.Boot(ctx, testhost.Options{Name: "management"})
	if err != nil {
		return nil, err
	}
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{Address: testhost.Gateway})
	if err != nil {
		return nil, errors.Join(err, node.Stop())
	}
	l := &Lab{Network: network, Node: node}
	if err := l.setUp(ctx, cluster); err != nil {
		return nil, errors.Join(err, node.Stop(), cluster.Stop())
	}
	return l, nil
}

func (l *Lab) setUp(ctx context.Context, cluster *lab.Cluster) (err error) {
	if l.Checkout, err = tools.Checkout(ctx); err != nil {
		return err
	}
	if l.Lab, err = lab.FromCluster(ctx, cluster); err != nil {
		return err
	}
	if err := errors.Join(l.Node.StartNode(ctx, l.Kubeconfig, l.CA), l.PublishEndpoints(ctx), l.StartCertManager(ctx)); err != nil {
		return err
	}
	return l.installClusterAPI(ctx)
}

// Stop ends the host and the cluster, and removes their files.
func (l *Lab) Stop() error {
	return errors.Join(l.Node.Stop(), l.Lab.Stop())
}

// Environ is this process's environment, with what points kubectl, helm and the Tiltfile at the lab.
func (l *Lab) Environ() []string {
	pid, _ := l.Node.PID() // The host has booted.
	return append(os.Environ(), "KUBECONFIG="+l.KubeconfigPath, fmt.Sprint("FROMZERO_TEST_HOST=", pid),
		// Tilt looks for a Docker engine as it starts. Keep it away from the machine's own.
		"DOCKER_HOST=unix://"+filepath.Join(l.Dir, "no-docker.sock"))
}

// Tilt prepares a tilt command for the Tiltfile in dir. Tilt keeps its own files in the lab's folder.
func (l *Lab) Tilt(ctx context.Context, dir string, args ...string) (*exec.Cmd, error) {
	tilt, err := tools.Tilt.Path(ctx)
	if err != nil {
		return nil, err
	}
	helm, err := tools.Helm.Path(ctx)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, tilt, args...)
	cmd.Dir = dir
	cmd.Env = append(l.Environ(), "HELM="+helm, "TILT_DISABLE_ANALYTICS=1", "TILT_DEV_DIR="+l.Dir,
		"XDG_DATA_HOME="+l.Dir, "XDG_STATE_HOME="+l.Dir, "XDG_RUNTIME_DIR="+l.Dir)
	return cmd, nil
}
