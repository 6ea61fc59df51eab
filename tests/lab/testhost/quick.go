package testhost

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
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

// quick is a set of Linux namespaces on the machine's own kernel.
type quick struct{}

func (quick) prepare(_ context.Context, h *Host, opts Options) error {
	return writePCIDevices(h.path("pci"), opts.PCIDevices)
}

func (quick) start(ctx context.Context, h *Host) (*process.Process, error) {
	rootfs, err := tools.HostRootFS.Path(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(h.path("boot.sh"), []byte(bootScript), 0o600); err != nil {
		return nil, err
	}
	return process.Start(h.path("boot.log"),
		"unshare", "--mount", "--uts", "--ipc", "--net", "--pid", "--fork", "--kill-child",
		"bash", h.path("boot.sh"), h.dir, rootfs,
		fmt.Sprintf("/proc/%d/ns/net", os.Getpid()), bridge, h.port.name(), h.port.mac(), h.port.address().String(), Gateway.String(),
	)
}

func (quick) exec(ctx context.Context, h *Host, stdin io.Reader, command []string) (string, error) {
	pid, err := h.PID()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--all", "--target", strconv.Itoa(pid), "--"}, command...)...)
	cmd.Env = []string{"HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}
	cmd.Stdin = stdin
	cmd.WaitDelay = time.Second // Cancelling kills nsenter, but its child keeps the pipes open.
	stdout, _, err := process.Output(cmd)
	return stdout, err
}

func (quick) cleanUp(h *Host) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return errors.Join(h.removeCgroups(ctx), os.RemoveAll(h.path("pid")))
}

// PID is a quick host's init as the machine sees it, for nsenter.
func (h *Host) PID() (int, error) {
	pid, err := os.ReadFile(h.path("pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(pid)))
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
