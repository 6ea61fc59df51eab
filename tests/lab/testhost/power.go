package testhost

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

//go:embed scripts/boot.sh
var bootScript string

// PowerCycle cuts the host's power and boots it again. Only its disk survives.
func (h *Host) PowerCycle(ctx context.Context) error {
	if err := h.PowerOff(); err != nil {
		return err
	}
	return h.PowerOn(ctx)
}

// PowerOn boots a host that is off, and waits for systemd to finish starting it.
func (h *Host) PowerOn(ctx context.Context) error {
	if h.power != nil {
		return fmt.Errorf("%s is on already", h.Name)
	}
	rootfs, err := tools.HostRootFS.Path(ctx)
	if err != nil {
		return err
	}
	if err := os.WriteFile(h.path("boot.sh"), []byte(bootScript), 0o600); err != nil {
		return err
	}
	h.power, err = process.Start(h.path("boot.log"),
		"unshare", "--mount", "--uts", "--ipc", "--net", "--pid", "--fork", "--kill-child",
		"bash", h.path("boot.sh"), h.dir, rootfs,
		fmt.Sprintf("/proc/%d/ns/net", os.Getpid()), bridge, h.port.name(), h.port.mac(), h.port.address().String(), Gateway.String(),
	)
	if err != nil {
		return err
	}
	if err := h.power.Await(ctx, h.readPID); err != nil {
		return err
	}
	return h.power.Await(ctx, func(ctx context.Context) error {
		_, err := h.Exec(ctx, "systemctl", "is-active", "multi-user.target")
		return err
	})
}

func (h *Host) readPID(context.Context) error {
	pid, err := os.ReadFile(h.path("pid"))
	if err != nil {
		return err
	}
	h.pid, err = strconv.Atoi(strings.TrimSpace(string(pid)))
	return err
}

// PowerOff ends everything on the host at once, with no shutdown.
func (h *Host) PowerOff() error {
	if h.power == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	// The kernel would remove the port too, but perhaps not before the next boot.
	// There is none if this boot failed early.
	_ = ip(ctx, "link", "delete", h.port.name())
	h.power.Kill()
	h.power, h.pid = nil, 0
	return errors.Join(h.removeCgroups(ctx), os.RemoveAll(h.path("pid")))
}

// removeCgroups succeeds only once the last of the host's processes is gone.
func (h *Host) removeCgroups(ctx context.Context) error {
	made, err := os.ReadFile(h.path("cgroups"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for line := range strings.Lines(string(made)) {
		cgroup := strings.TrimSpace(line)
		err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			err := removeCgroupTree(cgroup)
			if errors.Is(err, syscall.EBUSY) {
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return fmt.Errorf("removing cgroup %s: %w", cgroup, err)
		}
	}
	return os.Remove(h.path("cgroups"))
}

// removeCgroupTree removes only folders, deepest first: a cgroup's files cannot be deleted.
func removeCgroupTree(cgroup string) error {
	entries, err := os.ReadDir(cgroup)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The host's systemd got there first.
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := removeCgroupTree(filepath.Join(cgroup, entry.Name())); err != nil {
			return err
		}
	}
	return syscall.Rmdir(cgroup)
}
