package simulation

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/fromzero-dev/fromzero/internal/bmc"
)

// bmcScheme and the host's name make the address of its BMC.
const bmcScheme = "ipmi://"

func (w *World) openBMC(_ context.Context, address string, _ bmc.Credentials) (bmc.Session, error) {
	h := w.host(strings.TrimPrefix(address, bmcScheme))
	switch {
	case h.bmcDown.active():
		return nil, errors.New("the BMC does not answer")
	case h.bmcStrays.active() && w.random.IntN(5) == 0:
		return nil, bmc.ErrRefused
	}
	return bmcSession{h}, nil
}

type bmcSession struct{ host *host }

func (s bmcSession) Read(context.Context) (bmc.Machine, error) {
	return bmc.Machine{UUID: cmp.Or(s.host.guid, s.host.SystemUUID()), Off: !s.host.boot.Running()}, nil
}

func (s bmcSession) CheckRights(context.Context) error {
	if s.host.bmcReadOnly.active() {
		return bmc.ErrForbidden
	}
	return nil
}

func (s bmcSession) Send(ctx context.Context, command bmc.Command) error {
	h := s.host
	if err := s.CheckRights(ctx); err != nil || h.bmcDrops.active() {
		return err
	}
	switch {
	case command == bmc.On:
		h.w.checkCordon(h, "switched on")
		h.w.checkInrush(h)
		h.switchOn()
		h.switchedOnByBMC = true
		// A host that went dark may be a Node, and so is never restarted unasked.
		if h.hangsInNextBoot && h.wentOffClean {
			h.hang("boot")
		}
	case command == bmc.HardOff:
		h.w.checkCut(h)
		h.losePower()
	case h.deaf:
		return errors.New("the BMC has no such command")
	default:
		h.w.checkPowerOff(h, "shut down by their BMCs")
		h.shutDown()
	}
	return nil
}

func (bmcSession) Watts(context.Context) (float64, bool) { return 0, false }

func (bmcSession) Close(context.Context) {}
