// Package testhost boots Debian hosts with a real systemd, containerd and kubelet. It needs root and `make host-tools`.
//
// A quick host is Debian 12 in Linux namespaces of its own. That keeps tests from disturbing each other and the
// machine, and is no defence against hostile code: root on it is root on the machine's kernel. It reports the whole
// machine's CPUs and memory. A virtual host is Debian 13 under QEMU, with cgroup v2, modules, swap and disks.
package testhost

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

var (
	// KubeletConfig is a KubeletConfiguration with what kubelet needs on a test host.
	//go:embed kubelet.yaml
	KubeletConfig string

	//go:embed scripts/provision.sh
	provisionScript string
)

// Options describes a host.
type Options struct {
	Name string
	// PCIDevices are all that a quick host finds in /sys/bus/pci/devices.
	PCIDevices []PCIDevice
	// Virtual asks for a virtual host, which has containerd 1.7 unless Containerd2 is set.
	Virtual, Containerd2 bool
}

// A Host has containerd running, a CNI configuration, and kubelet and kubeadm in
// /usr/local/bin. It has no kubelet unit.
type Host struct {
	Name    string
	Address netip.Addr

	dir, uuid string
	port      port
	machine   machine
	power     atomic.Pointer[process.Process]
}

// Boot makes a new host and waits for it to finish starting. It runs until Stop.
func (n *Network) Boot(ctx context.Context, opts Options) (*Host, error) {
	port, err := n.addPort(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "fromzero-host-")
	if err != nil {
		return nil, err
	}
	h := &Host{Name: opts.Name, Address: port.address().Addr(), dir: dir, uuid: uuid.NewString(), port: port, machine: quick{}}
	if opts.Virtual {
		h.machine = &virtual{}
	}
	if err := h.firstBoot(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("booting %s: %w", h.Name, err), h.Stop())
	}
	return h, nil
}

func (h *Host) firstBoot(ctx context.Context, opts Options) error {
	if err := h.provision(ctx); err != nil {
		return err
	}
	if err := h.machine.prepare(ctx, h, opts); err != nil {
		return err
	}
	if err := h.PowerOn(ctx); err != nil {
		return err
	}
	return h.makeImage(ctx, nil, "busybox_image", Image)
}

func (h *Host) provision(ctx context.Context) error {
	script := h.path("provision.sh")
	if err := os.WriteFile(script, []byte(provisionScript), 0o600); err != nil {
		return err
	}
	args := []string{script, h.path("disk"), h.Name, h.Address.String(), h.port.podRange().String()}
	for _, tool := range []tools.Tool{tools.Kubelet, tools.Kubeadm, tools.CNIPlugins} {
		path, err := tool.Path(ctx)
		if err != nil {
			return err
		}
		args = append(args, path)
	}
	_, _, err := process.Output(exec.CommandContext(ctx, "bash", args...))
	return err
}

// Stop cuts the host's power and removes every trace of it.
func (h *Host) Stop() error {
	return errors.Join(h.PowerOff(), os.RemoveAll(h.dir))
}

func (h *Host) path(name string) string {
	return filepath.Join(h.dir, name)
}
