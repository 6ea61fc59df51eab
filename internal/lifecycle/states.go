package lifecycle

import infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"

// The states that other packages ask for.
const (
	// Ready is that of a free host that is on.
	Ready State = "Ready"
	// ClaimantMissing is that of a claimed host whose ByoMachine has never been seen.
	ClaimantMissing State = "ClaimantMissing"
	// LongUnreachable is that of a free host that no longer counts towards its pool's capacity.
	LongUnreachable State = "LongUnreachable"
	// WakeOverdue is that of a host that was switched on, and has not been heard from in time.
	WakeOverdue State = "WakeOverdue"
)

// A claim's life reads from top to bottom: a machine looks for a host, the host joins, it is released, and it is
// back in the pool. In each section the first row that applies is the state.

// withoutHost is for a ByoMachine that holds no host.
var withoutHost = []Rule{{
	State: "Adopting", when: (*Observation).adopting,
	Action: AdoptHost, Next: []State{"InUse"},
}, {
	State: "CancellingClaim", when: func(o *Observation) bool { return o.deleted() && o.Pending() },
	Action: CancelClaim, Next: []State{"Cleaning"},
}, {
	State: "DeletedWithoutHost", when: (*Observation).deleted,
	Action: RemoveFinalizer,
}, {
	State: "NoMachine", when: func(o *Observation) bool { return o.Machine == nil },
	Wait: ForPerson, Next: []State{"ChoosingHost"}, reason: infrav1.WaitingForMachineReason, message: noMachine,
}, {
	State: "NoCluster", when: func(o *Observation) bool { return o.Cluster == nil },
	Wait: ForPerson, Next: []State{"ChoosingHost"}, reason: infrav1.WaitingForClusterReason, message: noCluster,
}, {
	State: "NoInfrastructure", when: func(o *Observation) bool { return !o.infrastructureProvisioned() },
	Wait: ForPerson, Next: []State{"ChoosingHost"}, reason: infrav1.WaitingForClusterInfrastructureReason, message: noInfrastructure,
}, {
	State: "HostLost", when: (*Observation).HadNode,
	Wait: ForPerson, Next: []State{"DeletedWithoutHost"}, reason: infrav1.HostLostReason, message: hostLost,
}, {
	State: "HostGone", when: func(o *Observation) bool { return o.ByoMachine.Spec.ProviderID != "" },
	Action: Withdraw, Next: []State{"ChoosingHost"},
}, {
	State: "MachineDeleting", when: func(o *Observation) bool { return !o.Machine.DeletionTimestamp.IsZero() },
	Wait: ForPerson, Next: []State{"DeletedWithoutHost"}, reason: infrav1.WaitingForMachineReason, message: text("the Machine is being deleted"),
}, {
	State: "WrongJoinMode", when: func(o *Observation) bool {
		return o.UsesKubeadm() && o.Machine.Spec.Bootstrap.ConfigRef.Kind == infrav1.BootstrapKubeconfigKind
	},
	Wait: ForPerson, Next: []State{"ChoosingHost"}, reason: infrav1.InvalidSpecReason,
	message: text("a BootstrapKubeconfig gives no kubeadm data; set joinMode: tlsBootstrap in the ByoMachineTemplate"),
}, {
	// The data may be long in coming, as a worker's is until the control plane is up, so no host is held meanwhile.
	State: "NoBootstrapData", when: func(o *Observation) bool { return o.UsesKubeadm() && o.Machine.Spec.Bootstrap.DataSecretName == nil },
	Wait: ForPerson, Next: []State{"ChoosingHost"}, reason: infrav1.WaitingForBootstrapDataReason,
	message: text("the Machine has no bootstrap data yet; see its BootstrapConfigReady condition"),
}, {
	State:  "ChoosingHost",
	Action: ClaimHost, Wait: ForPerson, Next: []State{"Recording"}, reason: infrav1.HostsUnavailableReason, message: text("looking for a host"),
}}

// claimed is for a host whose claim is not being released.
var claimed = []Rule{{
	State: "Abandoned", when: (*Observation).abandoned,
	Action: Release, Next: []State{"Cleaning"}, message: abandoned,
}, {
	// A missing object is no order to clean a host: a move or a restore may still bring it.
	State: ClaimantMissing, when: func(o *Observation) bool { return !o.Held() },
	Wait: ForPerson, Next: []State{"InUse", "Cleaning"}, message: claimantMissing,
}, {
	State: "DrainAwaitsCluster", when: func(o *Observation) bool { return o.needsDrain() && o.Workload == Unreachable },
	Wait: ForPerson, Next: []State{"Draining"}, reason: infrav1.ClusterUnreachableReason, message: drainAwaitsCluster,
}, {
	State: "Draining", when: func(o *Observation) bool { return o.needsDrain() && !o.past(o.drainDeadline()) },
	Action: DrainAndRelease, Wait: UntilDeadline, deadline: (*Observation).drainDeadline, Next: []State{"Cleaning"},
	reason: infrav1.DrainingNodeReason, message: text("draining the Node"),
}, {
	State: "Deleted", when: (*Observation).deleted,
	Action: Release, Next: []State{"Cleaning"},
}, {
	State: "MachineMissing", when: func(o *Observation) bool { return o.Machine == nil },
	Wait: ForPerson, Next: []State{"InUse"}, reason: infrav1.WaitingForMachineReason, message: noMachine,
}, {
	State: "ClusterMissing", when: func(o *Observation) bool { return o.Cluster == nil },
	Wait: ForPerson, Next: []State{"InUse"}, reason: infrav1.WaitingForClusterReason, message: noCluster,
}, {
	// Cluster API deletes the Node that a deleted machine's provider ID names, so that must be no other machine's.
	State: "Recording", when: func(o *Observation) bool { return !o.recorded() && !o.NodeOfOtherMachine },
	Action: RecordHost, Next: []State{"Offering"},
}, {
	State: "GPUsOffered", when: func(o *Observation) bool { return o.awaitsGPUs() && len(o.lackingDevices()) == 0 },
	Action: ConfirmGPUs, Next: []State{"InUse"},
}, {
	// The Node stays. The autoscaler removes it as unneeded, and the flag then keeps the host from being chosen again.
	State: "GPUsOverdue", when: func(o *Observation) bool { return o.awaitsGPUs() && !o.flagged() && o.past(o.gpuDeadline()) },
	Action: FlagGPUs, Next: []State{"GPUsMissing"}, reason: infrav1.GPUsNotOfferedReason, message: gpusNotOffered,
}, {
	State: "GPUsMissing", when: func(o *Observation) bool { return o.awaitsGPUs() && o.flagged() },
	Action: ReconcileNode, Wait: ForPerson, Next: []State{"GPUsOffered"}, reason: infrav1.ReadyReason, message: gpusNotOffered,
}, {
	State: "AwaitingGPUs", when: (*Observation).awaitsGPUs,
	Action: ReconcileNode, Wait: UntilDeadline, deadline: (*Observation).gpuDeadline, Next: []State{"GPUsOffered", "GPUsOverdue"},
	reason: infrav1.ReadyReason, message: text("waiting for the Node to offer its GPUs"),
}, {
	// A cluster that is out of reach makes the machine no less ready.
	State: "InUse", when: func(o *Observation) bool { return o.Host.Spec.Claim.Joined },
	Action: ReconcileNode, Wait: Settled, Next: []State{"Draining", "Deleted", "Abandoned"}, reason: infrav1.ReadyReason,
}, {
	State: "DidNotWake", when: func(o *Observation) bool { return o.cannotWake() || o.past(o.wakeDeadline()) },
	Action: SetHostAside, Next: []State{"Withdrawing"}, reason: infrav1.CannotWakeReason, message: cannotWake,
}, {
	// Before its deadline begins, the host waits for its turn to be switched on.
	State: "AwaitingPower", when: func(o *Observation) bool { return o.Host.Asleep() },
	Wait: UntilDeadline, deadline: (*Observation).wakeDeadline, Next: []State{"Offering", "DidNotWake"},
	reason: infrav1.WaitingForNodeReason, message: func(o *Observation) string { return "waiting for host " + o.Host.Name + " to be switched on" },
}, {
	State: "JoinFailed", when: func(o *Observation) bool { return o.Host.ClaimPhase() == infrav1.ClaimFailed },
	Action: SetHostAside, Next: []State{"Withdrawing"}, reason: infrav1.JoinFailedReason, message: agentMessage,
}, {
	// The agent does not join a host that has lost hardware. One that has a Node already may be running pods.
	State: "DegradedBeforeJoin", when: func(o *Observation) bool { return o.degraded() && o.Host.ClaimPhase() != infrav1.ClaimJoined },
	Action: SetHostAside, Next: []State{"Withdrawing"}, reason: string(infrav1.HostDegraded), message: lostHardware,
}, {
	State: "JoinAwaitsCluster", when: func(o *Observation) bool {
		return o.Workload == Unreachable && (!o.foundsCluster() || o.Host.ClaimPhase() == infrav1.ClaimJoined)
	},
	Wait: ForPerson, Next: []State{"Offering", "Registered"}, reason: infrav1.ClusterUnreachableReason, message: joinAwaitsCluster,
}, {
	State: "NameStillTaken", when: func(o *Observation) bool { return o.nameTaken() && o.past(o.joinDeadline()) },
	Action: SetHostAside, Next: []State{"Withdrawing"}, reason: infrav1.NodeNameTakenReason, message: nameTaken,
}, {
	State: "NameTaken", when: (*Observation).nameTaken,
	Wait: UntilDeadline, deadline: (*Observation).joinDeadline, Next: []State{"Offering", "NameStillTaken"},
	reason: infrav1.NodeNameTakenReason, message: nameTaken,
}, {
	// Kubelet would take such a Node over with its old labels and taints, and kubeadm would refuse to.
	State: "LeftoverNode", when: (*Observation).leftoverNode,
	Action: DeleteNode, Next: []State{"Offering"}, reason: infrav1.NodeNameTakenReason, message: nameTaken,
}, {
	State: "Registered", when: func(o *Observation) bool { return o.Node != nil && o.Host.ClaimPhase() == infrav1.ClaimJoined },
	Action: FinishJoin, Next: []State{"InUse", "AwaitingGPUs"},
}, {
	// Pods may already run on the Node, so the host is not given up on.
	State: "AwaitingAgent", when: func(o *Observation) bool { return o.Node != nil },
	Wait: ForPerson, Next: []State{"Registered"}, reason: infrav1.WaitingForNodeReason, message: awaitingHost("to finish joining"),
}, {
	// What can hold this up, such as a missing installer, is no fault of the host's, and would hold up any other.
	State: "Offering", when: func(o *Observation) bool { return !o.Host.Offered() },
	Action: OfferCredentials, Wait: ForPerson, Next: []State{"Joining"}, reason: infrav1.WaitingForNodeReason, message: awaitingNode,
}, {
	State: "JoinOverdue", when: func(o *Observation) bool { return o.past(o.joinDeadline()) },
	Action: SetHostAside, Next: []State{"Withdrawing"}, reason: infrav1.JoinTimeoutReason, message: joinOverdue,
}, {
	State:  "Joining",
	Action: OfferCredentials, Wait: UntilDeadline, deadline: (*Observation).joinDeadline, Next: []State{"Registered", "JoinFailed", "JoinOverdue"},
	reason: infrav1.WaitingForNodeReason, message: awaitingNode,
}}

// releasing is for a host that has been told to clean itself.
var releasing = []Rule{{
	State: "ReleasedUnderMachine", when: func(o *Observation) bool { return o.Held() && !o.deleted() && o.HadNode() },
	Wait: ForPerson, Next: []State{"LettingGo"}, reason: infrav1.HostLostReason, message: hostLost,
}, {
	State: "Withdrawing", when: func(o *Observation) bool { return o.Held() && !o.deleted() },
	Action: Withdraw, Next: []State{"Cleaning"}, message: awaitingClaimant,
}, {
	State: "LettingGo", when: func(o *Observation) bool { return o.Held() && (o.cleaned() || o.cleanupOverdue()) },
	Action: RemoveFinalizer, Next: []State{"AwaitingMachineDeletion", "Quarantined"}, message: awaitingClaimant,
}, {
	// The Node comes back for as long as its kubelet runs.
	State: "NodeRemains", when: func(o *Observation) bool { return !o.Held() && !o.machineRemains() && o.OwnNode() && !o.nodeDeleted() },
	Action: DeleteNode, Next: []State{"Clean", "Quarantined"}, message: text("waiting for its Node to go"),
}, {
	State: "Quarantined", when: (*Observation).cleanupOverdue,
	Action: RevokeCredentials, Wait: ForPerson, Next: []State{"Clean", "NodeRemains"}, message: quarantined,
}, {
	State: "Cleaning", when: func(o *Observation) bool { return !o.cleaned() },
	Action: RevokeCredentials, Wait: UntilDeadline, deadline: (*Observation).cleanupDeadline, Next: []State{"LettingGo", "Clean", "Quarantined"},
	reason: infrav1.ReleasingHostReason, message: awaitingHost("to report itself clean"),
}, {
	// Cluster API deletes the Node by name, last of all, which would strike the host's next Node.
	State: "AwaitingMachineDeletion", when: (*Observation).machineRemains,
	Wait: ForPerson, Next: []State{"Clean"}, message: awaitingMachineDeletion,
}, {
	State: "ReleaseAwaitsCluster", when: func(o *Observation) bool { return o.Workload == Unreachable && o.clusterMayHoldClaim() },
	Wait: ForPerson, Next: []State{"Clean"}, message: releaseAwaitsCluster,
}, {
	State: "NodeTerminating", when: (*Observation).OwnNode,
	Wait: ForPerson, Next: []State{"Clean"}, message: text("waiting for its Node to lose its finalizers"),
}, {
	State:  "Clean",
	Action: FreeHost, Next: []State{Ready, "SetAside"}, message: text("waiting to return to the pool"),
}}

// unclaimed is for a host with no spec.claim.
var unclaimed = []Rule{{
	State: "EarlierClaimEnded", when: (*Observation).earlierClaimEnded, hostState: infrav1.HostInUse,
	Action: ReleaseEarlierClaim, Next: []State{"Cleaning"}, message: earlierClaim,
}, {
	State: "EarlierClaim", when: func(o *Observation) bool { return o.Host.HeldByEarlierProvider() }, hostState: infrav1.HostInUse,
	Wait: ForPerson, Next: []State{"InUse", "EarlierClaimEnded"}, message: earlierClaim,
}, {
	State: "Unclean", when: func(o *Observation) bool { return !Clean(o.Host) }, hostState: infrav1.HostQuarantined,
	Wait: ForPerson, Next: []State{Ready}, message: unclean,
}, {
	State: "Duplicated", when: func(o *Observation) bool { return o.Duplicated }, hostState: infrav1.HostQuarantined,
	Wait: ForPerson, Next: []State{Ready}, message: text(DuplicateAgents),
}, {
	State: "SetAsideOver", when: func(o *Observation) bool { return o.past(o.setAsideDeadline()) }, hostState: infrav1.HostSetAside,
	Action: ClearSetAside, Next: []State{Ready}, message: setAside,
}, {
	State: LongUnreachable, when: func(o *Observation) bool { return o.unreachable() && o.past(o.absenceDeadline()) }, hostState: infrav1.HostUnreachable,
	Wait: ForPerson, Next: []State{Ready}, message: text(NoHeartbeat),
}, {
	State: "Unreachable", when: (*Observation).unreachable, hostState: infrav1.HostUnreachable,
	Wait: UntilDeadline, deadline: (*Observation).absenceDeadline, Next: []State{Ready, LongUnreachable}, message: text(NoHeartbeat),
}, {
	State: "Degraded", when: (*Observation).degraded, hostState: infrav1.HostDegraded,
	Wait: ForPerson, Next: []State{Ready}, message: degraded,
}, {
	State: "SetAside", when: func(o *Observation) bool { return o.Host.Spec.SetAside != nil }, hostState: infrav1.HostSetAside,
	Wait: UntilDeadline, deadline: (*Observation).setAsideDeadline, Next: []State{"SetAsideOver"}, message: setAside,
}, {
	State: "Cordoned", when: func(o *Observation) bool { return o.Host.Spec.Cordoned }, hostState: infrav1.HostCordoned,
	Wait: ForPerson, Next: []State{Ready}, message: cordoned,
}, {
	State: "Terminating", when: func(o *Observation) bool { return !o.Host.DeletionTimestamp.IsZero() }, hostState: infrav1.HostCordoned,
	Wait: ForPerson, message: text("the host is being deleted, and waits for its finalizers"),
}, {
	State: "PreflightFailed", when: func(o *Observation) bool { return o.Host.FailsPreflight() }, hostState: infrav1.HostPreflightFailed,
	Wait: ForPerson, Next: []State{Ready}, message: preflightFailed,
}, {
	State: "CannotWake", when: (*Observation).cannotWake, hostState: infrav1.HostUnreachable,
	Wait: ForPerson, Next: []State{Ready}, message: cannotWake,
}, {
	// What ends these three is in the section on power.
	State: "PoweringOff", when: func(o *Observation) bool { return o.in(infrav1.PoweringOff) }, hostState: infrav1.HostPoweringOff,
	Wait: Settled, Next: []State{"PoweredOff", "PoweringOn"},
}, {
	State: "PoweredOff", when: func(o *Observation) bool { return o.in(infrav1.PoweredOff) }, hostState: infrav1.HostPoweredOff,
	Wait: Settled, Next: []State{"PoweringOn", "Recording"},
}, {
	State: "PoweringOn", when: func(o *Observation) bool { return o.in(infrav1.PoweringOn) }, hostState: infrav1.HostPoweringOn,
	Wait: Settled, Next: []State{Ready, "CannotWake"},
}, {
	State: Ready, hostState: infrav1.HostReady,
	Wait: Settled, Next: []State{"Recording", "PoweringOff"},
}}
