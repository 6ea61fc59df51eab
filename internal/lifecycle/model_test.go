package lifecycle_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

const namespace, hostName, machineName = "a", "host", "machine"

var timeouts = lifecycle.Timeouts{
	Join: 10 * time.Minute, GPU: 15 * time.Minute, Cleanup: 5 * time.Minute, Settle: 30 * time.Second, Absence: time.Hour,
	Shutdown: 3 * time.Minute, Wake: 7 * time.Minute, MinOn: time.Minute, Heartbeat: time.Minute,
}

// A world is one host, one machine and one cluster, with what the reconcilers, the agent and Cluster API do to them.
type world struct {
	now, managerSince, clusterSince time.Time

	host       *infrav1.ByoHost
	byoMachine *infrav1.ByoMachine
	machine    *clusterv1.Machine
	cluster    *clusterv1.Cluster
	node       *corev1.Node

	// dirty is the truth about the host's disk, which the manager knows only from the agent's reports.
	dirty                                        bool
	registered                                   bool
	agentDown, cloned, clusterDown, joinsFail    bool
	noDevicePlugin, drainBlocked, nodeFinalizers bool
	claims                                       int

	powerSupply
}

func newWorld() *world {
	w := &world{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.managerSince = w.now
	w.host = &infrav1.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: hostName}}
	w.host.Status.Conditions = infrav1.Conditions{infrav1.Paused(false)}
	w.createCluster()
	return w
}

func (w *world) timestamp() *metav1.Time { return new(metav1.NewTime(w.now)) }

func (w *world) createCluster() {
	w.cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cluster"}}
	w.cluster.Spec.ControlPlaneRef.Name = "cluster"
	w.cluster.Status.Initialization = clusterv1.ClusterInitializationStatus{InfrastructureProvisioned: new(true), ControlPlaneInitialized: new(true)}
}

func (w *world) createMachine() {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: machineName}
	w.machine, w.byoMachine = &clusterv1.Machine{ObjectMeta: meta}, &infrav1.ByoMachine{ObjectMeta: meta}
	w.byoMachine.Spec.JoinMode = infrav1.JoinModeTLSBootstrap
}

func (w *world) deleteMachine() {
	if w.machine != nil && w.machine.DeletionTimestamp == nil {
		w.machine.DeletionTimestamp = w.timestamp()
	}
	if w.byoMachine != nil && w.byoMachine.DeletionTimestamp == nil {
		w.byoMachine.DeletionTimestamp = w.timestamp()
	}
}

func (w *world) registerNode() {
	w.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: hostName, CreationTimestamp: *w.timestamp()}}
	w.node.Spec.ProviderID = infrav1.ProviderID(hostName)
}

// loseCPU has the host report less than it had.
func (w *world) loseCPU() {
	w.host.Spec.Capacity = corev1.ResourceList{"cpu": resource.MustParse("2"), "ephemeral-storage": resource.MustParse("1Ti")}
	w.host.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("1")}
}

func (w *world) hasOwnNode() bool { return w.node != nil && w.node.Spec.ProviderID != "" }

func (w *world) observe() *lifecycle.Observation {
	o := &lifecycle.Observation{
		Host: w.host, Alive: !w.agentDown && !w.off, Policy: w.policy, Duplicated: w.cloned, ByoMachine: w.byoMachine, Machine: w.machine, Cluster: w.cluster,
		Now: w.now, ManagerSince: w.managerSince, WorkloadSince: w.clusterSince, Timeouts: timeouts,
	}
	if o.Alive {
		o.LastHeartbeat = w.now
	}
	if w.cluster != nil && w.clusterDown {
		o.Workload = lifecycle.Unreachable
	} else if w.cluster != nil {
		o.Workload, o.Node = lifecycle.Connected, w.node
	}
	return o
}

func (w *world) observeHost() *lifecycle.Observation {
	o := w.observe()
	if w.host.Spec.Claim == nil && !w.host.HeldByEarlierProvider() {
		o.ByoMachine, o.Machine, o.Cluster, o.Node = nil, nil, nil, nil
	}
	return o
}

func (w *world) observeMachine() *lifecycle.Observation {
	o := w.observe()
	if !o.Held() {
		o.Host, o.Candidate = nil, w.host
	}
	return o
}

// reconcileHost writes the status first, so that it is there for an action to outdate.
func (w *world) reconcileHost() {
	o := w.observeHost()
	d := lifecycle.Decide(o)
	w.host.Status.State = d.HostState
	if o.Held() {
		w.host.Status.MachineRef = &infrav1.Reference{Name: machineName}
		return
	}
	if w.host.Spec.Claim == nil {
		w.host.Status.MachineRef = nil
	}
	if connected := w.host.Status.Conditions.Get(infrav1.AgentConnectedCondition); connected.Status != status(o.Alive) {
		w.host.Status.Conditions.Remove(infrav1.AgentConnectedCondition)
		w.host.Status.Conditions = append(w.host.Status.Conditions,
			infrav1.Condition{Type: infrav1.AgentConnectedCondition, Status: status(o.Alive), LastTransitionTime: *w.timestamp()})
	}
	w.act(o, d)
}

func status(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

func (w *world) reconcileMachine() {
	if w.byoMachine == nil {
		return
	}
	o := w.observeMachine()
	d := lifecycle.Decide(o)
	if d.Reason == infrav1.ReadyReason && !d.Paused {
		w.byoMachine.Status.Initialization.Provisioned = true
	}
	w.act(o, d)
}

func (w *world) choose() string {
	w.claims++
	w.byoMachine.Spec.Claim = &infrav1.MachineClaim{ID: fmt.Sprint("claim-", w.claims), Host: infrav1.Reference{Name: hostName}}
	w.byoMachine.Finalizers = []string{infrav1.ByoMachineFinalizer}
	return w.byoMachine.Spec.Claim.ID
}

func (w *world) claim(id string) *infrav1.HostClaim {
	w.host.SetClaim(infrav1.HostClaim{ID: id, Namespace: namespace, Cluster: "cluster", Machine: machineName, ByoMachine: machineName, ClaimedAt: w.timestamp()}, "")
	return w.host.Spec.Claim
}

func (w *world) release() {
	w.host.Spec.Claim.ReleasingSince = w.timestamp()
}

func (w *world) deleteNode(o *lifecycle.Observation) {
	switch {
	case o.Host == nil || !o.OwnNode():
	case w.nodeFinalizers:
		w.node.DeletionTimestamp = w.timestamp()
	default:
		w.node = nil
	}
}

func (w *world) act(o *lifecycle.Observation, d lifecycle.Decision) {
	claim := w.host.Spec.Claim
	switch d.Action {
	case lifecycle.NoAction, lifecycle.ReconcileNode, lifecycle.RevokeCredentials:
	case lifecycle.ClaimHost:
		if lifecycle.Free(w.host, lifecycle.HostStateOf(w.host)) && !w.cloned {
			w.claim(w.choose()).AwaitsGPUs = w.noDevicePlugin
		}
	case lifecycle.CancelClaim:
		w.claim(w.byoMachine.Spec.Claim.ID)
		w.release()
	case lifecycle.AdoptHost:
		w.claim(w.choose()).Joined = true
	case lifecycle.RecordHost:
		w.byoMachine.Spec.ProviderID, w.byoMachine.Finalizers = infrav1.ProviderID(hostName), []string{infrav1.ByoMachineFinalizer}
	case lifecycle.OfferCredentials:
		if claim.JoiningSince == nil {
			claim.JoiningSince = w.timestamp()
		}
	case lifecycle.FinishJoin:
		claim.Joined = true
	case lifecycle.ConfirmGPUs:
		claim.AwaitsGPUs, w.host.Spec.SetAside = false, nil
	case lifecycle.FlagGPUs:
		w.host.Spec.SetAside = &infrav1.SetAside{Reason: d.Reason}
	case lifecycle.SetHostAside:
		w.host.Spec.SetAside = &infrav1.SetAside{Reason: d.Reason}
		w.release()
	case lifecycle.DrainAndRelease:
		if !w.drainBlocked {
			w.release()
		}
	case lifecycle.Release:
		w.release()
	case lifecycle.ReleaseEarlierClaim:
		w.claim("earlier").Joined = true
		w.release()
	case lifecycle.Withdraw:
		w.byoMachine.Spec.Claim, w.byoMachine.Spec.ProviderID = nil, ""
	case lifecycle.DeleteNode:
		w.deleteNode(o)
	case lifecycle.RemoveFinalizer:
		w.deleteNode(o)
		w.byoMachine = nil
	case lifecycle.FreeHost:
		w.host.ClearClaim()
		if aside := w.host.Spec.SetAside; aside != nil {
			aside.Until = new(metav1.NewTime(w.now.Add(time.Hour)))
		}
	case lifecycle.ClearSetAside:
		w.host.Spec.SetAside = nil
	default:
		w.actOnPower(d.Action)
	}
}

// runAgent takes one step, so that the manager can act between a change to the host and its report.
func (w *world) runAgent() {
	claim, progress := w.host.Spec.Claim, &w.host.Status.Progress
	switch {
	case w.agentDown || w.off || claim == nil || w.host.Asleep() && !w.host.Offered():
	case w.host.Releasing() && w.dirty:
		w.dirty = false
	case w.host.Releasing():
		*progress = infrav1.ClaimProgress{ClaimID: claim.ID, Phase: infrav1.ClaimReleased}
	case claim.Joined:
		*progress = infrav1.ClaimProgress{ClaimID: claim.ID, Phase: infrav1.ClaimJoined}
	case !w.host.Offered():
		*progress = infrav1.ClaimProgress{ClaimID: claim.ID, Phase: infrav1.ClaimJoining}
	case !w.dirty:
		w.dirty = true
	case w.joinsFail:
		*progress = infrav1.ClaimProgress{ClaimID: claim.ID, Phase: infrav1.ClaimFailed}
	default:
		*progress = infrav1.ClaimProgress{ClaimID: claim.ID, Phase: infrav1.ClaimJoined}
	}
}

// runKubelet registers the Node once for each start, as the real one does.
func (w *world) runKubelet() {
	switch {
	case w.clusterDown || w.off:
	case !w.dirty:
		w.registered = false
	case !w.joinsFail && w.node == nil && !w.registered:
		w.registerNode()
		w.registered = true
	case w.hasOwnNode() && !w.noDevicePlugin:
		w.node.Status.Allocatable = corev1.ResourceList{infrav1.ResourceNVIDIAGPU: resource.MustParse("1")}
	}
}

func (w *world) runClusterAPI() {
	if w.machine != nil && w.machine.DeletionTimestamp != nil {
		if w.deleteMachine(); w.byoMachine == nil {
			w.machine = nil
		}
	}
}

func (w *world) runAll() {
	w.reconcileMachine()
	w.reconcileHost()
	w.reconcilePower()
	w.runBMC()
	w.runAgent()
	w.runKubelet()
	w.runClusterAPI()
}

// settle runs everything but the clock until nothing is left to do.
func (w *world) settle() {
	for range 12 {
		w.runAll()
	}
}

func (w *world) reconnect() {
	if w.clusterDown {
		w.clusterDown, w.clusterSince = false, w.now
	}
}
