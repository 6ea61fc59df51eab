package system

import (
	"context"
	"errors"
	"fmt"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"
)

// Unit implements System.
func (Linux) Unit(ctx context.Context, name string) (UnitState, error) {
	var state UnitState
	err := withSystemd(ctx, func(systemd *dbus.Conn) error {
		files, err := systemd.ListUnitFilesByPatternsContext(ctx, nil, []string{name})
		if len(files) > 0 {
			state = UnitState{Exists: true, Enabled: files[0].Type == "enabled"}
		}
		return err
	})
	return state, err
}

// ReloadUnits implements System.
func (Linux) ReloadUnits(ctx context.Context) error {
	return withSystemd(ctx, func(systemd *dbus.Conn) error { return systemd.ReloadContext(ctx) })
}

// SetUnitEnabled implements System.
func (Linux) SetUnitEnabled(ctx context.Context, name string, enabled bool) error {
	return withSystemd(ctx, func(systemd *dbus.Conn) (err error) {
		if enabled {
			_, _, err = systemd.EnableUnitFilesContext(ctx, []string{name}, false, false)
		} else {
			_, err = systemd.DisableUnitFilesContext(ctx, []string{name}, false)
		}
		return err
	})
}

// RestartUnit implements System.
func (Linux) RestartUnit(ctx context.Context, name string) error {
	return withSystemd(ctx, func(systemd *dbus.Conn) error { return runJob(ctx, systemd.RestartUnitContext, name) })
}

// StopUnit implements System.
func (Linux) StopUnit(ctx context.Context, name string) error {
	return withSystemd(ctx, func(systemd *dbus.Conn) error {
		err := runJob(ctx, systemd.StopUnitContext, name)
		if err == nil {
			// A unit that exited badly would be listed as failed for good. One that did not is gone by now.
			err = systemd.ResetFailedUnitContext(ctx, name)
		}
		if refusal, ok := errors.AsType[godbus.Error](err); ok && refusal.Name == "org.freedesktop.systemd1.NoSuchUnit" {
			return nil
		}
		return err
	})
}

func withSystemd(ctx context.Context, use func(*dbus.Conn) error) error {
	systemd, err := dbus.NewWithContext(ctx)
	if err != nil {
		return fmt.Errorf("connecting to systemd: %w", err)
	}
	defer systemd.Close()
	return use(systemd)
}

func runJob(ctx context.Context, start func(context.Context, string, string, chan<- string) (int, error), unit string) error {
	done := make(chan string, 1)
	if _, err := start(ctx, unit, "replace", done); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("systemd's job for %s ended as %q; see journalctl -u %s", unit, result, unit)
		}
		return nil
	}
}
