package claimstate_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
)

var _ = DescribeTable("A healthy claim needs no person, even if its step is slow",
	func(state claimstate.State, action claimstate.Action, facts ...fact) {
		s := given(facts...).with(after(timeouts.Cleanup - time.Second))
		Expect(s.decide()).To(And(HaveField("State", state), does(action), HaveField("NeedsPerson", false)))
		Expect(s.forHost().NeedsPerson).To(BeFalse())
	},
	Entry("with no host", claimstate.Pending, claimstate.ClaimHost, pending),
	Entry("once it has chosen one", claimstate.Pending, claimstate.ClaimHost, chosen),
	Entry("once it has claimed it", claimstate.Joining, claimstate.RecordHost, claimed),
	Entry("while the host boots", claimstate.Waking, claimstate.NoAction, recorded, asleep),
	Entry("once the host is on", claimstate.Joining, claimstate.OfferCredentials, recorded),
	Entry("while the host installs", claimstate.Joining, claimstate.OfferCredentials, offered),
	Entry("when the Node is there before the agent's report", claimstate.Joining, claimstate.NoAction, offered, nodeOf(claimID)),
	Entry("when both are there", claimstate.Joining, claimstate.FinishJoin, registered),
	Entry("while the Node's GPUs are awaited", claimstate.Running, claimstate.ReconcileNode, running, awaitsGPUs),
	Entry("when they have come", claimstate.Running, claimstate.ConfirmGPUs, running, awaitsGPUs, nodeOffersGPU),
	Entry("after a year as a Node", claimstate.Running, claimstate.ReconcileNode, running, after(365*24*time.Hour)),
	Entry("while it drains", claimstate.Draining, claimstate.DrainAndRelease, running, byoMachineDeleted),
	Entry("once Cluster API has drained it", claimstate.Cleaning, claimstate.Release, running, deleted),
	Entry("while the host cleans itself", claimstate.Cleaning, claimstate.RevokeCredentials, cleaning),
	Entry("once the host is clean", claimstate.Cleaning, claimstate.RemoveFinalizer, cleaned),
	Entry("while the Machine goes", claimstate.Detaching, claimstate.NoAction, cleaned, noByoMachine),
	Entry("if the Node is left", claimstate.Detaching, claimstate.DeleteNode, cleaned, noByoMachine, noMachine),
	Entry("when all is gone", claimstate.Detaching, claimstate.FreeHost, detached),
	Entry("once it has ended", claimstate.Unclaimed, claimstate.NoAction, noByoMachine),
)

var _ = DescribeTable("A machine with no host", decides,
	Entry("waits for its Machine", waitsFor(infrav1.WaitingForMachineReason), noMachine),
	Entry("waits for its Cluster", waitsFor(infrav1.WaitingForClusterReason), noCluster),
	Entry("waits for that cluster's infrastructure", waitsFor(infrav1.WaitingForClusterInfrastructureReason), func(s *scene) {
		s.Cluster.Status.Initialization.InfrastructureProvisioned = nil
	}),
	Entry("waits for kubeadm's data", waitsFor(infrav1.WaitingForBootstrapDataReason), kubeadm),
	Entry("says that a BootstrapKubeconfig gives none", waitsFor(infrav1.InvalidSpecReason), kubeadm, func(s *scene) {
		s.Machine.Spec.Bootstrap.ConfigRef.Kind = infrav1.BootstrapKubeconfigKind
	}),
	Entry("takes none while its Machine is being deleted", waitsFor(infrav1.WaitingForMachineReason), func(s *scene) {
		s.Machine.DeletionTimestamp = s.timestamp()
	}),
	Entry("goes at once when it is deleted", does(claimstate.RemoveFinalizer), deleted),
	Entry("first settles a choice whose claim may yet land", does(claimstate.CancelClaim), chosen, deleted),
	Entry("forgets a host that was deleted before it joined", does(claimstate.Withdraw), offered, enrolledAnew),
	Entry("takes no other once it has had a Node", isLost(infrav1.HostLostReason), running, enrolledAnew),
)

func enrolledAnew(s *scene) { s.Host = given().Host }

var _ = DescribeTable("A join", decides,
	Entry("is given up when the agent has", And(givesUp(infrav1.JoinFailedReason), says("the agent's words")),
		offered, tryFailed, agentSays(infrav1.ClaimFailed)),
	Entry("is not given up under a Node that registered all the same", And(does(claimstate.NoAction), says("the agent's words")),
		offered, tryFailed, agentSays(infrav1.ClaimFailed), nodeOf(claimID)),
	Entry("is not given up while such a Node cannot be seen", waitsFor(infrav1.ClusterUnreachableReason),
		offered, tryFailed, agentSays(infrav1.ClaimFailed), clusterDown),
	Entry("is given up when the agent has undone its last try with kubeadm", givesUp(infrav1.JoinFailedReason),
		offered, kubeadm, tryFailed, agentSays(infrav1.ClaimFailed), nodeOf(claimID)),
	Entry("goes on while the agent tries again", And(does(claimstate.OfferCredentials), says("the agent's words")), offered, tryFailed),
	Entry("names a silent agent", says("no recent heartbeat"), offered, silent),
	Entry("names a cloned one", says("several agents"), offered, cloned),
	Entry("is given up on a host that has lost hardware", does(claimstate.Release), offered, lostCPU),
	Entry("is finished on one that is a Node already", does(claimstate.FinishJoin), registered, lostCPU),
	Entry("is released from a host that does not wake, which is not set aside",
		And(HaveField("Action", claimstate.Release), says("no heartbeat came")), recorded, didNotWake),
	Entry("is released from a sleeping host that has been cordoned", HaveField("Action", claimstate.Release),
		recorded, asleep, func(s *scene) { s.Host.Spec.Cordoned = true }),
	Entry("waits for a cluster that is away", waitsFor(infrav1.ClusterUnreachableReason), recorded, clusterDown),
	Entry("does not wait for the cluster that it is to start", does(claimstate.OfferCredentials), recorded, firstControlPlaneMachine),
	Entry("waits for that cluster once it is started", And(waitsFor(infrav1.ClusterUnreachableReason), says("to answer")),
		registered, firstControlPlaneMachine),
	Entry("leaves a stranger's Node of its name", waitsFor(infrav1.NodeNameTakenReason), recorded, strangersNode, heardClean),
	Entry("deletes the Node of an earlier claim", does(claimstate.DeleteNode), recorded, nodeOf(otherClaimID), heardClean),
	Entry("deletes an earlier Node that names no claim", does(claimstate.DeleteNode), recorded, nodeOf(""), heardClean),
	Entry("waits for that Node to go", And(waitsFor(infrav1.NodeNameTakenReason), says("finalizers")),
		recorded, nodeOf(otherClaimID), nodeDeleted, heardClean),
	Entry("deletes the Node of a try with kubeadm that was undone", does(claimstate.DeleteNode),
		offered, kubeadm, nodeOf(claimID), tryFailed, heardClean),
	Entry("takes the Node of an older agent, which names no claim", does(claimstate.FinishJoin), registered, nodeOf("")),
)

var _ = DescribeTable("A running Node", decides,
	Entry("stays ready while its cluster is away", because(infrav1.ReadyReason), running, clusterDown),
	Entry("stays ready while its agent is", because(infrav1.ReadyReason), running, silent),
	Entry("is flagged only once for GPUs that do not come", And(does(claimstate.ReconcileNode), HaveField("Deadline", BeZero())),
		running, awaitsGPUs, after(timeouts.GPU), setAsideAfter(infrav1.GPUsNotOfferedReason)),
	Entry("is confirmed if they come late", does(claimstate.ConfirmGPUs),
		running, awaitsGPUs, setAsideAfter(infrav1.GPUsNotOfferedReason), nodeOffersGPU),
	Entry("is left alone while its Machine is missing", isLost(infrav1.WaitingForMachineReason), running, noMachine),
	Entry("is left alone while its Cluster is missing", isLost(infrav1.WaitingForClusterReason), running, noCluster),
	Entry("is left alone while its ByoMachine has never been seen", isLost(infrav1.ClaimantMissingReason),
		running, noByoMachine, func(s *scene) { s.Host.Status.MachineRef = nil }),
	Entry("is released once its ByoMachine has been seen to go", does(claimstate.Release), running, noByoMachine),
	Entry("is not replaced when a person releases its host", isLost(infrav1.HostLostReason), running, released),
)

var _ = DescribeTable("A deleted machine", decides,
	Entry("drains in a Cluster with no control plane", does(claimstate.DrainAndRelease), running, deleted, func(s *scene) {
		s.Cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{}
	}),
	Entry("waits for its cluster to drain", waitsFor(infrav1.ClusterUnreachableReason), running, byoMachineDeleted, clusterDown),
	Entry("does not drain if it is told not to", does(claimstate.Release), running, byoMachineDeleted, clusterDown, func(s *scene) {
		s.Machine.Annotations = map[string]string{clusterv1.ExcludeNodeDrainingAnnotation: ""}
	}),
	Entry("does not drain a Cluster that is being deleted", does(claimstate.Release), running, byoMachineDeleted, func(s *scene) {
		s.Cluster.DeletionTimestamp = s.timestamp()
	}),
	Entry("does not drain a host that had no credentials", does(claimstate.Release), recorded, byoMachineDeleted),
)

var _ = DescribeTable("A release", decides,
	Entry("lets a machine that never joined take another host", does(claimstate.Withdraw), offered, released),
	Entry("needs no word from a host that has slept through its claim", does(claimstate.RemoveFinalizer),
		recorded, asleep, deleted, released),
	Entry("believes neither of two agents", does(claimstate.RevokeCredentials), detached, cloned),
	Entry("waits for the Node's finalizers", And(does(claimstate.NoAction), says("finalizers")), detached, nodeOf(claimID), nodeDeleted),
	Entry("waits for a sight of the cluster", And(does(claimstate.NoAction), says("connection")), detached, clusterDown),
	Entry("does not wait for a cluster that is gone", does(claimstate.FreeHost), detached, noCluster),
	Entry("does not wait for a cluster that the host failed to start", does(claimstate.FreeHost),
		offered, firstControlPlaneMachine, released, agentSays(infrav1.ClaimReleased), noByoMachine, noMachine),
	Entry("leaves a stranger's Node", does(claimstate.FreeHost), detached, strangersNode),
)

var _ = DescribeTable("A host leaves every action to the machine that holds it", func(facts ...fact) {
	s := given(facts...)
	Expect(s.forMachine()).NotTo(does(claimstate.NoAction))
	Expect(s.forHost()).To(And(does(claimstate.NoAction), HaveField("NeedsPerson", false)))
},
	Entry("in a join", offered),
	Entry("in an overdue join", offered, after(timeouts.Join)),
	Entry("as a Node", running),
	Entry("in a release", cleaned),
)

var _ = DescribeTable("A pause", func(pause fact, machineActs bool) {
	Expect(given(offered, pause).forMachine().Paused).To(Equal(!machineActs))
	Expect(given(cleaned, pause, noByoMachine, noMachine, noNode).forHost()).To(And(does(claimstate.NoAction), HaveField("Paused", true)))
},
	Entry("of the Cluster stops the machine and the host", clusterPaused, false),
	Entry("of the host stops only the host", hostPaused, true),
)
