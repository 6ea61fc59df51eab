package lifecycle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

// progress is what happens by itself.
var progress = []func(*world){
	(*world).reconcileMachine, (*world).reconcileHost, (*world).runAgent, (*world).runKubelet, (*world).runClusterAPI,
	(*world).reconcilePower, (*world).runBMC,
}

// events are what people do, and what goes wrong.
var events = []func(*world){
	func(w *world) { w.now = w.now.Add(4 * time.Minute) },
	func(w *world) { w.now = w.now.Add(2 * time.Hour) },
	func(w *world) { w.managerSince = w.now },
	func(w *world) { w.agentDown = !w.agentDown },
	func(w *world) { w.cloned = !w.cloned },
	func(w *world) { w.joinsFail = !w.joinsFail },
	func(w *world) { w.noDevicePlugin = !w.noDevicePlugin },
	func(w *world) { w.drainBlocked = !w.drainBlocked },
	func(w *world) { w.nodeFinalizers = true },
	func(w *world) { w.registered = false },
	func(w *world) { w.clusterDown = true },
	func(w *world) { w.host.Spec.Cordoned = !w.host.Spec.Cordoned },
	func(w *world) { w.host.Status.MachineRef = nil },
	(*world).loseCPU,
	(*world).allowPowerOff,
	func(w *world) { w.policy = nil },
	func(w *world) { w.now = w.now.Add(20 * time.Second) },
	func(w *world) { w.bmcDrops = !w.bmcDrops },
	func(w *world) { w.bmcLies = !w.bmcLies },
	func(w *world) {
		w.host.Status.Conditions.Set(infrav1.FalseCondition(infrav1.PreflightPassedCondition, "Runtime", "it is down"))
	},
	(*world).reconnect,
	(*world).deleteMachine,
	(*world).createCluster,
	(*world).repair,
	func(w *world) {
		if w.byoMachine == nil && w.machine == nil {
			w.createMachine()
		}
	},
	func(w *world) {
		if w.node == nil {
			w.node = &corev1.Node{}
		}
	},
	func(w *world) {
		if w.host.Spec.Claim != nil && !w.host.Releasing() {
			w.release()
		}
	},
	withMachine(func(w *world) { w.machine.DeletionTimestamp = w.timestamp() }),
	withMachine(func(w *world) { w.machine.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(60)) }),
	withMachine(func(w *world) { w.byoMachine.Spec.JoinMode = infrav1.JoinModeKubeadm }),
	withMachine(func(w *world) { w.machine.Spec.Bootstrap.ConfigRef.Kind = infrav1.BootstrapKubeconfigKind }),
	withMachine(func(w *world) { w.byoMachine.DeletionTimestamp = w.timestamp() }),
	withMachine(func(w *world) { w.cluster.Status.Initialization.InfrastructureProvisioned = nil }),
	withMachine(func(w *world) { w.cluster.Spec.Paused = new(true) }),
	withMachine(func(w *world) { w.byoMachine = nil }),
	// A manager records its choice, and crashes.
	withMachine(func(w *world) {
		if w.byoMachine.Spec.Claim == nil && w.byoMachine.Spec.ProviderID == "" {
			w.choose()
		}
	}),
	// The host is deleted, cleaned by hand and enrolled again.
	withMachine(func(w *world) { w.host, w.dirty, w.node, w.powerSupply = newWorld().host, false, nil, powerSupply{} }),
}

func withMachine(event func(*world)) func(*world) {
	return func(w *world) {
		if w.machine != nil && w.byoMachine != nil && w.cluster != nil {
			event(w)
		}
	}
}

// starts are the worlds that a manager may find, each with what completes it later.
var starts = []func(*world) (later func()){
	func(*world) func() { return func() {} },
	func(w *world) func() { w.createMachine(); return func() {} },
	func(w *world) func() { w.noDevicePlugin = true; w.join(); return func() {} },
	func(w *world) func() { w.createMachine(); w.registerNode(); return func() {} },
	func(w *world) func() { w.allowPowerOff(); w.settle(); w.now = w.now.Add(time.Hour); return func() {} },
	func(w *world) func() { w.sleep(); return func() {} },
	func(w *world) func() { w.sleep(); return w.createMachine },
	func(w *world) func() { w.createMachine(); return restoreLater(&w.machine) },
	func(w *world) func() { w.createMachine(); return restoreLater(&w.cluster) },
	func(w *world) func() { w.join(); return restoreLater(&w.machine) },
	func(w *world) func() { w.join(); return restoreLater(&w.cluster) },
	func(w *world) func() { w.join(); w.host.Status.MachineRef = nil; return restoreLater(&w.byoMachine) },
	func(w *world) func() {
		w.host.DeletionTimestamp = w.timestamp()
		return func() { w.host.DeletionTimestamp = nil }
	},
	func(w *world) func() {
		w.dirty, w.host.Status.Progress = true, infrav1.ClaimProgress{ClaimID: "lost", Phase: infrav1.ClaimReleasing}
		w.joinsFail = true
		return w.cleanUnclaimed
	},
	func(w *world) func() {
		w.claimByEarlierProvider(infrav1.ProviderID(hostName) + "/x7k2pq")
		return func() {}
	},
	func(w *world) func() { w.claimByEarlierProvider(""); return restoreLater(&w.byoMachine) },
}

func restoreLater[T any](object **T) func() {
	backup := *object
	*object = nil
	return func() {
		if *object == nil {
			*object = backup
		}
	}
}

func (w *world) join() {
	w.createMachine()
	w.settle()
}

func (w *world) claimByEarlierProvider(providerID string) {
	w.createMachine()
	w.registerNode()
	w.dirty, w.byoMachine.Spec.ProviderID = true, providerID
	w.host.Labels = map[string]string{infrav1.AttachedByoMachineLabel: infrav1.AttachedByoMachine(namespace, machineName)}
}

func (w *world) cleanUnclaimed() {
	if w.host.Spec.Claim == nil && !lifecycle.Clean(w.host) {
		w.dirty, w.node, w.host.Status.Progress.Phase = false, nil, infrav1.ClaimReleased
	}
}

// repair is a person who fixes each fault.
func (w *world) repair() {
	w.agentDown, w.cloned, w.joinsFail, w.noDevicePlugin, w.drainBlocked, w.nodeFinalizers = false, false, false, false, false, false
	w.host.Spec.Cordoned, w.host.Status.Capacity = false, w.host.Spec.Capacity
	w.host.Status.Conditions.Remove(infrav1.PreflightPassedCondition)
	w.repairPower()
	w.reconnect()
	w.createCluster()
	if w.node != nil && (w.node.DeletionTimestamp != nil || !w.hasOwnNode()) {
		w.node = nil
	}
	if w.machine != nil && w.byoMachine != nil {
		w.byoMachine.Spec.JoinMode, w.machine.Spec.Bootstrap = infrav1.JoinModeTLSBootstrap, clusterv1.Bootstrap{}
	}
}

// decisions are the host's, its power's, and the machine's if there is one.
func (w *world) decisions() []lifecycle.Decision {
	all := []lifecycle.Decision{lifecycle.Decide(w.observeHost()), lifecycle.DecidePower(w.observeHost())}
	if w.byoMachine != nil {
		all = append(all, lifecycle.Decide(w.observeMachine()))
	}
	return all
}

// play runs the random history of one seed, and calls step after each thing that happens.
func play(seed uint64, step func(*world)) *world {
	random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
	later := starts[random.IntN(len(starts))](w)
	// Each history has a few kinds of event, so that some get far with few faults.
	var chosen []func(*world)
	for range 2 + random.IntN(8) {
		chosen = append(chosen, events[random.IntN(len(events))])
	}
	for i := range 80 {
		step(w)
		switch {
		case i == 3:
			later()
		case random.IntN(4) == 0:
			chosen[random.IntN(len(chosen))](w)
		default:
			progress[random.IntN(len(progress))](w)
		}
	}
	return w
}

func rules() (all []lifecycle.Rule) {
	for _, section := range lifecycle.Table() {
		all = append(all, section.Rules...)
	}
	return all
}

var _ = Describe("In any history", func() {
	const histories = 1500
	// always asks the same of every step. It words a failure only when there is one, since there are many steps.
	always := func(holds func(*world, lifecycle.Decision) bool) {
		GinkgoHelper()
		for seed := range uint64(histories) {
			play(seed, func(w *world) {
				if d := lifecycle.Decide(w.observeHost()); !holds(w, d) {
					Fail(fmt.Sprintf("seed %d: %+v", seed, d))
				}
			})
		}
	}

	It("no host is Ready while its disk is dirty", func() {
		always(func(w *world, d lifecycle.Decision) bool { return d.State != lifecycle.Ready || !w.dirty })
	})

	It("no host loses its power while its disk is dirty, although commands arrive late and BMCs lie", func() {
		always(func(w *world, _ lifecycle.Decision) bool { return !w.off || !w.dirty })
	})

	It("no host is freed while its Node remains, or a Machine that may yet delete its next one", func() {
		always(func(w *world, d lifecycle.Decision) bool {
			remains := w.hasOwnNode() && w.cluster != nil || w.machine != nil && w.byoMachine == nil
			return d.Action != lifecycle.FreeHost || !remains
		})
	})

	It("nothing irreversible is done under a machine that has joined and is not deleted", func() {
		always(func(w *world, d lifecycle.Decision) bool {
			inUse := lifecycle.Holds(w.byoMachine, w.host) && w.host.Spec.Claim.Joined && w.byoMachine.DeletionTimestamp == nil
			return !inUse || !d.Action.Irreversible()
		})
	})

	It("a host shows the same state whether or not its claimant is looked at", func() {
		always(func(w *world, d lifecycle.Decision) bool {
			alone := w.observeHost()
			alone.ByoMachine, alone.Machine, alone.Node, alone.Workload = nil, nil, nil, lifecycle.NoWorkload
			return lifecycle.Decide(alone).HostState == d.HostState
		})
	})

	It("time alone ends every state that is neither settled nor marked as waiting for a person", func() {
		for seed := range uint64(histories) {
			w := play(seed, func(*world) {})
			w.host.Spec.Cordoned = true // Otherwise a failing host is tried again for ever.
			for range 4 {
				w.settle()
				w.now = w.now.Add(2 * time.Hour)
			}
			w.settle()
			for _, d := range w.decisions() {
				explained := d.Wait == lifecycle.ForPerson && (d.Message != "" || d.Paused)
				Expect(d.Wait == lifecycle.Settled || explained).To(BeTrue(), "seed %d: %+v", seed, d)
			}
		}
	})

	It("a person who fixes the faults and deletes the Machine gets the host back", func() {
		for seed := range uint64(histories) {
			w := play(seed, func(*world) {})
			for range 3 {
				w.repair()
				w.deleteMachine()
				w.cleanUnclaimed()
				if w.decisions()[0].State == lifecycle.ClaimantMissing {
					w.release()
				} else if w.byoMachine == nil && w.host.HeldByEarlierProvider() {
					w.host.Annotations = map[string]string{infrav1.UnregisteringAnnotation: ""}
				}
				w.settle()
				w.now = w.now.Add(2 * time.Hour)
			}
			Expect(w.decisions()).To(HaveExactElements(HaveField("State", lifecycle.Ready), HaveField("State", lifecycle.State("On"))), "seed %d", seed)
		}
	})
})

var _ = It("Some history reaches each row, and takes each arrow of the diagram", func() {
	type arrow struct{ From, To lifecycle.State }
	missing := sets.New[arrow]()
	for _, rule := range rules() {
		missing.Insert(arrow{To: rule.State})
		for _, next := range rule.Next {
			missing.Insert(arrow{rule.State, next})
		}
	}
	for seed := uint64(0); seed < 50000 && missing.Len() > 0; seed++ {
		var before []lifecycle.Decision
		play(seed, func(w *world) {
			now := w.decisions()
			for i, to := range now {
				missing.Delete(arrow{To: to.State})
				for j, from := range before {
					// While the machine holds the host, they are in one state.
					if i == j || lifecycle.Holds(w.byoMachine, w.host) {
						missing.Delete(arrow{from.State, to.State})
					}
				}
			}
			before = now
		})
	}
	Expect(missing).To(BeEmpty())
})

var _ = It("The table names each state once, and gives each an action or a wait", func() {
	var states []lifecycle.State
	for _, rule := range rules() {
		Expect(slices.Contains(states, rule.State)).To(BeFalse(), string(rule.State))
		Expect(rule.Action != lifecycle.NoAction || rule.Wait != lifecycle.NoWait).To(BeTrue(), string(rule.State))
		states = append(states, rule.State)
	}
})
