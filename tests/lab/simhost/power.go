package simhost

import (
	"context"
	"net"
	"time"

	"github.com/google/uuid"

	"github.com/fromzero-dev/fromzero/hostagent/join"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// SystemUUID is the firmware's.
func (h *Host) SystemUUID() string { return h.uuid.String() }

// MAC is the address of the host's one interface.
func (h *Host) MAC() net.HardwareAddr { return append(net.HardwareAddr{2}, h.uuid[:5]...) }

// On reports whether the host has power.
func (h *Host) On() bool { return !h.off.Load() }

// SwitchOn boots a host that is off.
func (h *Host) SwitchOn() {
	h.power.Lock()
	defer h.power.Unlock()
	if !h.off.Swap(false) || h.WriteFile(bootIDFile, uuid.NewString()) != nil {
		return
	}
	h.StartAgent(nil)
	if unit, _ := h.Unit(context.Background(), join.KubeletUnit); unit.Enabled {
		_ = h.RestartUnit(context.Background(), join.KubeletUnit) // As at a real boot, nobody waits for the outcome.
	}
}

// ShutDown takes ShutdownTime, during which the agent runs on.
func (h *Host) ShutDown() {
	time.AfterFunc(h.ShutdownTime, h.CutPower)
}

// CutPower ends everything on the host.
func (h *Host) CutPower() {
	h.power.Lock()
	defer h.power.Unlock()
	if h.On() && h.BeforeOff != nil {
		h.BeforeOff()
	}
	h.off.Store(true)
	h.Stop()
}
