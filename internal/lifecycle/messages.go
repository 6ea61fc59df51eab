package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
)

// DuplicateAgents says what to do about a host whose Lease several agents renew.
const DuplicateAgents = "several agents use this host's name and credential, as clones of one VM do; " +
	"on each copy, set another hostname and run byoh-hostagent install-service --re-enrol"

// NoHeartbeat says what to do about a host that is not alive.
const NoHeartbeat = "no recent heartbeat; check that byoh-hostagent runs on the host"

// NoConnection says what to do about a cluster that cannot be reached.
func NoConnection(cluster string) string {
	return fmt.Sprintf(`no connection to cluster %[1]s; check that Secret %[1]s-kubeconfig holds a working kubeconfig under the key "value"`, cluster)
}

// hostMessage leaves the steps of a join to the machine, so that they cause no writes to the host.
func hostMessage(o *Observation, d Decision) string {
	switch {
	case d.HostState == infrav1.HostQuarantined && o.Host.Releasing():
		return quarantined(o)
	case d.HostState == infrav1.HostUnreachable && !o.Host.Asleep():
		return NoHeartbeat
	case o.Held() && !o.Host.Releasing():
		return "claimed by Machine " + o.Host.Spec.Claim.Machine
	}
	return d.Message
}

func text(message string) func(*Observation) string {
	return func(*Observation) string { return message }
}

var (
	noMachine    = text("no Machine names this object in spec.infrastructureRef yet")
	hostLost     = text("the machine no longer has its host; delete the Machine to get another")
	earlierClaim = text("claimed by another BYOH provider, through the label " + infrav1.AttachedByoMachineLabel)
	awaitingNode = awaitingHost("to register its Node")
)

func noCluster(o *Observation) string {
	return fmt.Sprintf("Cluster %s does not exist", o.Machine.Spec.ClusterName)
}

func noInfrastructure(o *Observation) string {
	return fmt.Sprintf("the infrastructure of Cluster %s is not provisioned; see its InfrastructureReady condition", o.Cluster.Name)
}

func abandoned(o *Observation) string {
	return fmt.Sprintf("ByoMachine %s no longer holds the claim", o.Host.Spec.Claim.ByoMachine)
}

func claimantMissing(o *Observation) string {
	claim := o.Host.Spec.Claim
	return fmt.Sprintf("claimed by ByoMachine %s/%s, which has not been seen here; restore it, or set spec.claim.releasingSince to clean the host",
		claim.Namespace, claim.ByoMachine)
}

func drainAwaitsCluster(o *Observation) string {
	return NoConnection(o.Cluster.Name) + "; to go on with no drain, annotate the Machine with machine.cluster.x-k8s.io/exclude-node-draining"
}

func joinAwaitsCluster(o *Observation) string {
	if o.foundsCluster() {
		return fmt.Sprintf("host %s has started the control plane; waiting for it to answer at %s", o.Host.Name, o.Cluster.Spec.ControlPlaneEndpoint)
	}
	return NoConnection(o.Cluster.Name)
}

func releaseAwaitsCluster(o *Observation) string {
	return fmt.Sprintf("waiting for a connection to cluster %s, to see that its Node is gone", o.Cluster.Name)
}

func nameTaken(o *Observation) string {
	if o.OwnNode() {
		return fmt.Sprintf("waiting for an earlier Node %s to go; if this lasts, see its finalizers", o.Host.Name)
	}
	return fmt.Sprintf("the cluster already has a Node named %s that is not this host's; delete that Node or rename the host", o.Host.Name)
}

func agentMessage(o *Observation) string { return o.agentCondition().Message }

// awaitingHost words a wait for the host, with whatever is known to hold it up.
func awaitingHost(task string) func(*Observation) string {
	return func(o *Observation) string {
		message := fmt.Sprintf("waiting for host %s %s", o.Host.Name, task)
		switch agent := o.agentCondition(); {
		case !o.Alive:
			return message + ": " + NoHeartbeat
		case o.Duplicated:
			return message + ": " + DuplicateAgents
		case agent.Reason == infrav1.JoinFailedReason, agent.Reason == infrav1.CleanupFailedReason:
			return message + ": " + agent.Message
		case agent.IsTrue() && !o.Host.Releasing():
			return message + ": kubelet has started; if this lasts, run journalctl -u kubelet on the host"
		}
		return message
	}
}

func joinOverdue(o *Observation) string {
	return fmt.Sprintf("gave up after %s of %s", o.Timeouts.Join, awaitingNode(o))
}

func gpusNotOffered(o *Observation) string {
	lacking := o.lackingDevices()[0]
	offered, wanted := o.Offered()[lacking], o.awaitedDevices()[lacking]
	amount := "no"
	if offered.Sign() > 0 {
		amount = fmt.Sprintf("%s of %s", &offered, &wanted)
	}
	advice := "check its device plugin"
	if vendor := accelerator.Of(lacking); vendor != nil {
		advice = adviseOnSoftware(vendor, o.Host.Status.GPUSoftware) + `; if the group needs no GPUs, set its gpuCount to "0"`
	}
	return fmt.Sprintf("its Node offered %s %s within %s: %s", amount, lacking, o.Timeouts.GPU, advice)
}

func adviseOnSoftware(vendor *accelerator.Vendor, software infrav1.GPUSoftware) string {
	driver := "the " + vendor.Title + " driver"
	switch {
	case vendor.Runtime == "" && software.DriverLoaded:
		return driver + " is loaded, so check the device plugin"
	case vendor.Runtime == "":
		return driver + " is not loaded"
	case !software.DriverLoaded && !software.RuntimeInstalled:
		return driver + " is not loaded and " + vendor.Runtime + " is not installed"
	case !software.DriverLoaded:
		return vendor.Runtime + " is installed but " + driver + " is not loaded"
	case !software.RuntimeInstalled:
		return driver + " is loaded but " + vendor.Runtime + " is not installed"
	}
	return driver + " is loaded and " + vendor.Runtime + " is installed, so check the device plugin"
}

func quarantined(o *Observation) string {
	if agent := o.agentCondition(); agent.Reason == infrav1.CleanupFailedReason && o.Alive {
		return "the host is not clean, and its agent keeps trying: " + agent.Message
	}
	return "the agent has not reported the host clean; it returns to the pool when the agent does, " +
		"so check that it runs and read the condition " + infrav1.NodeBootstrapSucceededCondition
}

func lostHardware(o *Observation) string {
	lost := o.Host.LostCapacity()
	var losses []string
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		has, had := o.Host.Resources()[name], lost[name]
		losses = append(losses, fmt.Sprintf("%s of the %s %s", &has, &had, name))
	}
	return "the host has " + strings.Join(losses, " and ") + " that it had"
}

func preflightFailed(o *Observation) string {
	return o.Host.Status.Conditions.Get(infrav1.PreflightPassedCondition).Message
}

func degraded(o *Observation) string {
	return lostHardware(o) + "; repair it, or accept it as it is with kubectl fromzero host remeasure " + o.Host.Name
}

func awaitingClaimant(o *Observation) string {
	return fmt.Sprintf("waiting for ByoMachine %s to let go", o.ByoMachine.Name)
}

func awaitingMachineDeletion(o *Observation) string {
	return fmt.Sprintf("waiting for Machine %s to be deleted", o.Machine.Name)
}

func unclean(o *Observation) string {
	if o.Host.Status.Progress.Phase == infrav1.ClaimJoined {
		return "the host is a Node under a claim that this object lacks, so the agent leaves it running; " +
			"restore the claim, or drain the Node, forget the host and enrol it again"
	}
	return quarantined(o)
}

func setAside(o *Observation) string {
	return o.Host.Spec.SetAside.Message + "; to try the host again now, remove spec.setAside"
}

func cordoned(o *Observation) string {
	return strings.TrimSuffix("spec.cordoned is set: "+o.Host.Spec.CordonReason, ": ")
}
