package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/powerstate"
	"github.com/fromzero-dev/fromzero/webhooks"
)

// An Event is something that happens to the fleet at random.
type Event struct {
	Name string
	// Every is the mean time between two.
	Every  time.Duration
	Happen func(*World)
}

const (
	day = 24 * time.Hour
	// longestFault is the most that any fault lasts.
	longestFault = 3 * time.Hour
)

// GoodDay is ordinary use.
var GoodDay = []Event{
	{"scalings", 2 * time.Hour, func(w *World) {
		t := pick(w, w.teams)
		t.scale(w.random.IntN(t.share + 1))
	}},
	{"replaced manifests", 3 * time.Hour, onHost(replaceManifest)},
}

// PowerDay adds the faults of power, each of which passes or yields to a restart.
var PowerDay = slices.Concat(GoodDay, []Event{
	hostFault("slow boots", func(h *host) *fault { return &h.bootsSlowly }),
	hostFault("blocked shutdowns", func(h *host) *fault { return &h.refusesShutdown }),
	hostFault("BMCs that refuse a right password at times", func(h *host) *fault { return &h.bmcStrays }),
	bmcFault("dead BMCs", func(h *host) *fault { return &h.bmcDown }),
	bmcFault("BMCs that drop commands", func(h *host) *fault { return &h.bmcDrops }),
	bmcFault("read-only accounts", func(h *host) *fault { return &h.bmcReadOnly }),
	{"rushes while no BMC answers", day, rushWithoutBMCs},
	{"hung shutdowns", 6 * time.Hour, onProvenHost(unlessTwin(hangInShutdown))},
	{"hung boots", 6 * time.Hour, onProvenHost(unlessTwin(hangInBoot))},
	{"presses of a power button", 4 * time.Hour, onHost(pressPowerButton)},
	{"repairs", 12 * time.Hour, onHost(beginRepair)},
	{"drains of sleeping hosts", 12 * time.Hour, onHost(cordonAndSwitchOff)},
})

// BadDay adds all else that can go wrong.
var BadDay = slices.Concat(PowerDay, []Event{
	hostFault("hosts whose joins fail", func(h *host) *fault { return &h.failsJoins }),
	hostFault("hosts whose releases hang", func(h *host) *fault { return &h.failsReleases }),
	hostFault("hosts that cannot reach the manager", func(h *host) *fault { return &h.partitioned }),
	teamFault("clusters that refuse kubelets", func(t *team) *fault { return &t.refusesKubelets }),
	teamFault("missing device plugins", func(t *team) *fault { return &t.lacksDevicePlugin }),
	teamFault("outages of a workload cluster", func(t *team) *fault { return &t.outage }),

	{"scalings past a share", day, func(w *World) { pick(w, w.teams).scale(len(w.hosts)) }},
	{"hangs of hosts that share a UUID", 12 * time.Hour, func(w *World) {
		if h := pick(w, w.hosts[:twins]); h.proven() {
			pick(w, []func(*World, *host){hangInShutdown, hangInBoot})(w, h)
		}
	}},
	{"reboots", 12 * time.Hour, onHost(reboot)},
	{"outages of the manager", 8 * time.Hour, func(w *World) { w.inflict(&w.managerOutage, w.outageTime(), w.adjustManager) }},
	{"outages of the management cluster", day, func(w *World) { w.inflict(&w.apiOutage, w.outageTime(), w.adjustAPI) }},
	{"restores of etcd", 12 * time.Hour, (*World).restoreEtcd},
	{"restores into a new cluster", 36 * time.Hour, (*World).restoreIntoNewCluster},
})

// outageTime is as often shorter than a heartbeat's timeout as longer.
func (w *World) outageTime() time.Duration {
	return w.between(time.Second, pick(w, []time.Duration{2 * time.Minute, time.Hour}))
}

func onHost(happen func(*World, *host)) func(*World) {
	return func(w *World) { happen(w, pick(w, w.hosts)) }
}

// onProvenHost spares a host whose BMC has yet to pass its trial. A BMC that fails one cannot be told from another
// machine's, and so does need a person.
func onProvenHost(happen func(*World, *host)) func(*World) {
	return onHost(func(w *World, h *host) {
		if h.proven() {
			happen(w, h)
		}
	})
}

func (h *host) proven() bool {
	return h.uuid+h.guid == "" || powerstate.Known(h.record()).Trial.Result == infrav1.TrialWorked
}

// unlessTwin spares a host that shares its UUID. Its BMC cuts no power unasked, so a hang does need a person.
func unlessTwin(happen func(*World, *host)) func(*World, *host) {
	return func(w *World, h *host) {
		if h.uuid != sharedUUID {
			happen(w, h)
		}
	}
}

// rushWithoutBMCs has many hosts wait to be switched on, and then reachable all at once.
func rushWithoutBMCs(w *World) {
	outage := w.between(10*time.Second, time.Minute)
	for _, h := range w.hosts {
		w.inflict(&h.bmcDown, outage)
	}
	for _, t := range w.teams {
		t.scale(t.share)
	}
}

func hangInShutdown(_ *World, h *host) { h.hangsInNextShutdown = !h.hung }

func hangInBoot(_ *World, h *host) { h.hangsInNextBoot = !h.hung }

func hostFault(name string, of func(*host) *fault) Event {
	return Event{name, 6 * time.Hour, onHost(inflictOnHost(name, of))}
}

func bmcFault(name string, of func(*host) *fault) Event {
	return Event{name, 6 * time.Hour, onProvenHost(inflictOnHost(name, of))}
}

func inflictOnHost(name string, of func(*host) *fault) func(*World, *host) {
	return func(w *World, h *host) {
		duration := w.between(time.Second, longestFault)
		h.note("joins the %s, for %s", name, duration.Round(time.Second))
		w.inflict(of(h), duration, h.syncLater)
	}
}

func teamFault(name string, of func(*team) *fault) Event {
	return Event{name, 12 * time.Hour, func(w *World) {
		t, duration := pick(w, w.teams), w.outageTime()
		w.note(everyone, "%s has one of the %s for %s", t.name, name, duration.Round(time.Second))
		w.inflict(of(t), duration, t.adjustAPI)
	}}
}

func pressPowerButton(_ *World, h *host) {
	h.note("a person presses its power button")
	if h.boot.Running() {
		h.losePower()
	} else {
		h.switchOn()
	}
}

func reboot(_ *World, h *host) {
	h.note("a person reboots it")
	h.losePower()
	h.switchOn()
}

func beginRepair(w *World, h *host) {
	h.note("is cordoned and kept on")
	edit(w, h.record(), func(host *infrav1.ByoHost) { host.Spec.Cordoned, host.Spec.Power.KeepOn = true, true })
	w.clock.AfterFunc(w.between(time.Minute, longestFault), func() { endRepair(w, h) })
}

func cordonAndSwitchOff(w *World, h *host) {
	if h.node != nil {
		return
	}
	h.note("is cordoned, and switched off by hand")
	edit(w, h.record(), func(host *infrav1.ByoHost) { host.Spec.Cordoned = true })
	h.losePower()
	w.clock.AfterFunc(w.between(time.Minute, longestFault), func() { endRepair(w, h) })
}

func endRepair(w *World, h *host) {
	edit(w, h.record(), func(host *infrav1.ByoHost) { host.Spec.Cordoned, host.Spec.Power.KeepOn = false, false })
}

// replaceManifest is kubectl replace, through the manager's webhook. With no manager the API server refuses it.
func replaceManifest(w *World, h *host) {
	if w.manager == nil {
		return
	}
	stored, manifest := h.record(), h.manifest()
	webhooks.KeepOmitted(manifest, stored.DeepCopy())
	edit(w, stored, func(host *infrav1.ByoHost) {
		host.Labels, host.Annotations, host.Spec = manifest.Labels, manifest.Annotations, manifest.Spec
	})
	if !equality.Semantic.DeepEqual(h.record().Spec, stored.Spec) {
		w.fail(h.Name, "replacing the host's manifest has changed its spec")
	}
}
