package soak_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/tests/lab/bmcsim"
)

const offUnderNode = "a host with a Node is switched off"

// allowPowerOff gives every second host a BMC, so that claims also choose between hosts that are on and off.
func (f *fleet) allowPowerOff(ctx context.Context, w *watcher) {
	redfish := bmcsim.StartRedfish()
	DeferCleanup(redfish.Stop)
	for i := 0; i < len(f.hosts); i += 2 {
		h := f.hosts[i]
		h.BeforeOff, h.bmc = func() { w.checkLossOfPower(h) }, redfish.Add(h)
		Expect(f.SetPower(ctx, h.Name, h.bmc.Address)).To(Succeed())
	}
	Expect(management.Client.Create(ctx, bmcsim.Secret(f.Namespace, redfish.CA()))).To(Succeed())
	Expect(management.Client.Create(ctx, f.PowerPolicy(time.Second, 1))).To(Succeed())
}

// endPowerOff has every host switched on again.
func (f *fleet) endPowerOff(ctx context.Context) {
	Expect(management.Client.Delete(ctx, f.PowerPolicy(0, 0))).To(Succeed())
	Eventually(ctx, f.Hosts).Should(HaveEach(WithTransform(func(host infrav1.ByoHost) bool { return host.Asleep() }, BeFalse())))
	Expect(management.Client.Delete(ctx, bmcsim.Secret(f.Namespace, nil))).To(Succeed())
}

// breakBMCs has some of them misbehave for a while, since one alone would seldom be asked anything.
func breakBMCs(how bmcsim.Fault) func(context.Context, *fleet, random) {
	return func(ctx context.Context, f *fleet, rng random) {
		for _, h := range f.hosts {
			if h.bmc != nil && rng.IntN(3) == 0 {
				h.bmc.Break(how)
				defer h.bmc.Break(bmcsim.NoFault)
			}
		}
		pauseForOutage(ctx, rng)
	}
}

// checkLossOfPower looks at the host itself, and at the Nodes as last written.
func (w *watcher) checkLossOfPower(h *host) {
	record, _ := journal.Load(h)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.powerOffs++
	if h.KubeletRuns() || record != nil || w.nodes.Has(h.Name) {
		w.violated(offUnderNode, "%s, with kubelet running: %t, and the journal %+v", h.Name, h.KubeletRuns(), record)
	}
}

// PowerOffs counts the times that a host has lost its power.
func (w *watcher) PowerOffs() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.powerOffs
}
