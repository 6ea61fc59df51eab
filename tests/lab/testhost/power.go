package testhost

import (
	"context"
	"fmt"
	"io"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
)

// A machine is what a host runs on.
type machine interface {
	// prepare finishes the disk that provision.sh has filled.
	prepare(ctx context.Context, h *Host, opts Options) error
	// start boots the host. The host is on for as long as the returned process runs.
	start(ctx context.Context, h *Host) (*process.Process, error)
	exec(ctx context.Context, h *Host, stdin io.Reader, command []string) (string, error)
	// cleanUp removes what that process has left.
	cleanUp(h *Host) error
}

// PowerCycle cuts the host's power and boots it again. Only its disk survives.
func (h *Host) PowerCycle(ctx context.Context) error {
	if err := h.PowerOff(); err != nil {
		return err
	}
	return h.PowerOn(ctx)
}

// PowerOn boots a host that is off, and waits for systemd to finish starting it.
func (h *Host) PowerOn(ctx context.Context) error {
	if h.On() {
		return fmt.Errorf("%s is on already", h.Name)
	}
	// A host that has shut itself down has not been cleaned up after.
	if err := h.PowerOff(); err != nil {
		return err
	}
	power, err := h.machine.start(ctx, h)
	if err != nil {
		return err
	}
	h.power.Store(power)
	return power.Await(ctx, func(ctx context.Context) error {
		_, err := h.Exec(ctx, "systemctl", "is-active", "multi-user.target")
		return err
	})
}

// On reports whether the host has power.
func (h *Host) On() bool {
	power := h.power.Load()
	return power != nil && power.Running()
}

// PowerOff ends everything on the host at once, with no shutdown.
func (h *Host) PowerOff() error {
	power := h.power.Swap(nil)
	if power == nil {
		return nil
	}
	// The kernel would remove the port too, but perhaps not before the next boot.
	// There is none if this boot failed early.
	_ = ip(context.Background(), "link", "delete", h.port.name())
	power.Kill()
	return h.machine.cleanUp(h)
}

// Chassis is a virtual host as its BMC sees it.
type Chassis struct{ *Host }

// SystemUUID is the firmware's.
func (c Chassis) SystemUUID() string { return c.uuid }

// SwitchOn returns at once. A boot that fails shows as a host that does not wake.
func (c Chassis) SwitchOn() { go c.PowerOn(context.Background()) } //nolint:errcheck // A BMC does not report a failed boot.

// ShutDown stands for the power button.
func (c Chassis) ShutDown() {
	_, _ = c.Exec(context.Background(), "systemctl", "--no-block", "poweroff")
}

// CutPower is PowerOff.
func (c Chassis) CutPower() { _ = c.PowerOff() }
