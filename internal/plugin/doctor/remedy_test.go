package doctor_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// onHosts puts the group on those of the fleet's hosts that have some labels.
func (f fleet) onHosts(selected map[string]string) {
	f.withKeptMax("1")
	f.group.Sources.Byo.Spec.Template.Spec.Selector = metav1.SetAsLabelSelector(selected)
	f.Fleet = pools.NewFleet(pools.NewHostIndex(f.Hosts))
	f.group.Pool = new(pools.Of(f.Fleet, f.group.Sources.Byo).For(f.group.Group))
}

func (f fleet) inNodePool() { f.group.Labels = map[string]string{infrav1.NodePoolLabel: "all"} }

func (f fleet) withEmptyNodePool(selected map[string]string) {
	f.NodePools = []infrav1.ByoNodePool{{ObjectMeta: named("all")}}
	f.NodePools[0].Spec.Selector = metav1.SetAsLabelSelector(selected)
	f.NodePools[0].Status.Conditions.Set(infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.PoolEmptyReason, "no host"))
}

func (f fleet) withKubelet(kubelet, group string, change func(*infrav1.ByoHost)) {
	f.withHosts(change, "a")
	f.Hosts[0].Status.KubeletVersion, f.group.Template.Spec.Version = kubelet, group
	f.onHosts(nil)
}

// withOneLargeHost has a pod that only the second host could run.
func (f fleet) withOneLargeHost() {
	f.withHosts(unchanged, "a", "a")
	f.Hosts[1].Status.Capacity["cpu"] = resource.MustParse("64")
	f.onHosts(nil)
	f.withPod()
	requests := corev1.ResourceList{"cpu": resource.MustParse("32")}
	f.PendingPod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}
}

func (f fleet) withPodSelecting(key, value string) {
	f.withHosts(unchanged, "a")
	f.onHosts(nil)
	f.withPod()
	f.PendingPod.Spec.NodeSelector = map[string]string{key: value}
}

func underRepair(host *infrav1.ByoHost) {
	host.Spec.Cordoned, host.Spec.CordonReason = true, "new fans"
}

func cordonedAndSilent(host *infrav1.ByoHost) {
	host.Spec.Cordoned = true
	host.Status.Conditions.Set(infrav1.FalseCondition(infrav1.AgentConnectedCondition, infrav1.HeartbeatTimeoutReason, ""))
}

var _ = DescribeTable("A remedy", func(reason string, expected OmegaMatcher, arrange func(fleet)) {
	f := newFleet()
	arrange(f)
	var texts []string
	for _, finding := range doctor.Examine(f.Survey, doctor.Options{}).Findings {
		if finding.Reason == reason {
			texts = append(texts, finding.Message+"\n"+strings.Join(finding.Commands, "\n"))
		}
	}
	Expect(strings.Join(texts, "\n")).To(expected)
},
	Entry("enrols beside shared hosts, though none matches", "EmptyPool", HaveSuffix(infrav1.SharedLabel+"=true,rack=b -n fleet"),
		func(f fleet) { f.withHosts(unchanged, "a"); f.onHosts(map[string]string{"rack": "b"}) }),
	Entry("shares no host from the team's namespace", "EmptyPool", HaveSuffix("-n FLEET-NAMESPACE"), func(f fleet) {
		f.onHosts(map[string]string{infrav1.SharedLabel: "true"})
	}),
	Entry("has a tenant enrol nothing", "EmptyPool", HaveSuffix("change a quota.\nkubectl edit byonodepool/all -n ns"), func(f fleet) {
		f.asTenant(infrav1.HostCounts{Claimed: 1})
		f.withEmptyNodePool(nil)
	}),
	Entry("starts with a selector that has missed every host", "EmptyPool",
		ContainSubstring("edit byonodepool/all -n ns\nkubectl fromzero enrol --label a=b -n ns"),
		func(f fleet) { f.withEmptyNodePool(map[string]string{"a": "b"}) }),
	Entry("shows the quotas that bar a ByoNodePool from its hosts", "EmptyPool", HaveSuffix("get byohostquotas -o wide"), func(f fleet) {
		f.withHosts(unchanged, "a")
		f.withQuota("", infrav1.NamespaceQuota{Name: "misspelt"})
		f.withEmptyNodePool(nil)
	}),
	Entry("enrols no host for a shape that its ByoNodePool has lost", "EmptyPool", HaveSuffix("describe byonodepool/all -n ns"),
		func(f fleet) { f.inNodePool(); f.onHosts(map[string]string{"a": "b"}) }),
	Entry("gives no second ByoNodePool to a host", "HostInNoGroup", HaveSuffix("describe byonodepool/all -n ns"), func(f fleet) {
		f.withHosts(unchanged, "a")
		f.onHosts(map[string]string{"a": "b"})
		f.HostTemplates = []infrav1.ByoMachineTemplate{*f.group.Sources.Byo}
		f.withEmptyNodePool(nil)
	}),

	Entry("deletes no running Machine for a label", "LabelNotOnNode", And(ContainSubstring("a=b"), Not(ContainSubstring("delete"))),
		func(f fleet) { f.withKeptMax("1"); f.group.Annotations[nodegroup.LabelsKey] = "a=b" }),
	Entry("is not given for the label of a selector that matches no host", "LabelNotOnNode", BeEmpty(), func(f fleet) {
		f.onHosts(map[string]string{"a": "b"})
		f.group.Annotations[nodegroup.LabelsKey] = "a=b"
	}),

	Entry("uncordons no host that would still not serve", "NoFreeHost", ContainSubstring("uncordon host-1"), func(f fleet) {
		f.withHosts(cordonedAndSilent, "a", "a")
		cordoned(&f.Hosts[1])
		f.onHosts(nil)
	}),
	Entry("nor for a reservation", "ReservationShort", ContainSubstring("patch byohostquota/all"), func(f fleet) {
		f.withHosts(cordonedAndSilent, "a")
		f.withQuota("", infrav1.NamespaceQuota{Name: "ns", Reserved: 1})
	}),
	Entry("says why a host was cordoned", "NoFreeHost", ContainSubstring(`for "new fans". Once`), func(f fleet) {
		f.withHosts(underRepair, "a")
		f.onHosts(nil)
	}),
	Entry("resumes no other team's Cluster", "ReservationShort", HaveSuffix("describe cluster.cluster.x-k8s.io/jobs -n batch"),
		func(f fleet) {
			f.withHosts(func(host *infrav1.ByoHost) {
				claimedBy("batch")(host)
				host.Spec.Claim.Cluster, host.Spec.Claim.Interruptible = "jobs", true
				host.Status.Conditions.Set(infrav1.Paused(true))
			}, "a")
			f.withQuota("", infrav1.NamespaceQuota{Name: "ns", Reserved: 1})
		}),
	Entry("is given for a paused ByoNodePool", "Paused", HaveSuffix("byonodepool/all -n ns "+clusterv1.PausedAnnotation+"-"),
		func(f fleet) {
			f.withEmptyNodePool(nil)
			f.NodePools[0].Annotations = map[string]string{clusterv1.PausedAnnotation: ""}
		}),
	Entry("resumes no group without a word of a move", "Paused", ContainSubstring("unless a clusterctl move"), func(f fleet) {
		f.group.Annotations[clusterv1.PausedAnnotation] = ""
	}),

	Entry("leaves a host under repair cordoned", "KubeletNotUpgraded", HaveSuffix("INSTALL-THE-NEW-KUBELET'"), func(f fleet) {
		f.withKubelet("v1.34.3", "v1.35.0", underRepair)
	}),
	Entry("warns of a shared host's other teams", "KubeletNotUpgraded", ContainSubstring("other teams may need"), func(f fleet) {
		f.withKubelet("v1.34.3", "v1.35.0", unchanged)
	}),
	Entry("installs no older kubelet", "KubeletNotUpgraded", HaveSuffix("correct it\nkubectl edit byonodepool/all -n ns"), func(f fleet) {
		f.inNodePool()
		f.withKubelet("v1.34.3", "v1.33.4", unchanged)
	}),
	Entry("nor for want of a host", "EmptyPool", HaveSuffix("edit machinedeployment.cluster.x-k8s.io/gpu -n ns"), func(f fleet) {
		f.withKubelet("v1.34.3", "v1.33.4", unchanged)
	}),

	Entry("keeps no host on for good", infrav1.HeartbeatTimeoutReason, HaveSuffix("host power auto host -n ns"), func(f fleet) {
		f.hostSays(infrav1.HeartbeatTimeoutReason)
		f.host.Status.Power.Reading = infrav1.ReadsOff
	}),
	Entry("remeasures the host in its own namespace", "Degraded", ContainSubstring("remeasure host-0 -n fleet"), func(f fleet) {
		f.withHosts(func(host *infrav1.ByoHost) {
			host.Spec.Capacity = corev1.ResourceList{"ephemeral-storage": {}, "cpu": resource.MustParse("64")}
		}, "a")
	}),

	Entry("is given for hardware lost in use", "Degraded", ContainSubstring("it keeps its Node"), func(f fleet) {
		f.withHosts(claimedBy("ns"), "a")
		f.Hosts[0].Spec.Capacity = corev1.ResourceList{"ephemeral-storage": {}, "cpu": resource.MustParse("64")}
	}),
	Entry("finds no new group for a host that only needs a kubelet", "HostInNoGroup", BeEmpty(), func(f fleet) {
		f.withKubelet("v1.33.0", "v1.34.3", unchanged)
		f.HostTemplates = []infrav1.ByoMachineTemplate{*f.group.Sources.Byo}
	}),

	Entry("takes no pod out of its queue", "PodGated", ContainSubstring("describe pod/pod"), func(f fleet) {
		f.withPod()
		f.PendingPod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
	}),
	Entry("splits a group for a large pod", "NodeTooSmall", HaveSuffix("pools plan gpu -n ns"), fleet.withOneLargeHost),
	Entry("but not one whose job needs its hosts together", "NodeTooSmall", HaveSuffix("describe byomachinetemplate/gpu -n ns"),
		func(f fleet) { f.withOneLargeHost(); f.group.Annotations[nodegroup.ScaleUpKey] = "all-or-nothing" }),
	Entry("splits a ByoNodePool by a label in its spec", "LabelNotPromised", HaveSuffix("edit byonodepool/all -n ns"), func(f fleet) {
		f.inNodePool()
		f.withPodSelecting("rack", "a")
		f.withHosts(unchanged, "a", "b")
		f.onHosts(nil)
	}),
	Entry("lists shared hosts where they are", "LabelNotPromised", HaveSuffix("get byohosts -n fleet --show-labels"), func(f fleet) {
		f.withPodSelecting("rack", "b")
	}),
	Entry("adds a label to the group's own", "LabelNotPromised", HaveSuffix(nodegroup.LabelsKey+"=a=b,rack=a"), func(f fleet) {
		f.group.Annotations[nodegroup.LabelsKey] = "a=b"
		f.withPodSelecting("rack", "a")
	}),
	Entry("raises a max in the topology that gives it", "AtMaxSize", HaveSuffix("edit cluster.cluster.x-k8s.io/prod -n ns"), func(f fleet) {
		f.group.Labels = map[string]string{clusterv1.ClusterTopologyOwnedLabel: ""}
		f.group.Annotations[nodegroup.MaxSizeKey] = "1"
		f.withPod()
	}),
	Entry("raises no limit of a group whose ByoNodePool has lost its hosts", "AtMaxSize", BeEmpty(), func(f fleet) {
		f.inNodePool()
		f.onHosts(map[string]string{"a": "b"})
		f.group.Annotations[nodegroup.LimitKey] = "1"
		f.withPod()
	}),
	Entry("changes an annotation in the ByoNodePool that gives it", "UnknownKey", HaveSuffix("edit byonodepool/all -n ns"), func(f fleet) {
		const key = "capacity.cluster-autoscaler.kubernetes.io/mem"
		f.inNodePool()
		f.group.Annotations[key], f.group.Annotations["fromzero.cluster.x-k8s.io/from-node-pool"] = "1Gi", key
	}),
	Entry("takes no limit from a ByoNodePool's group", "MaxNotKept", HaveSuffix("get deployments -A"), func(f fleet) {
		f.inNodePool()
		f.withKeptMax("")
		delete(f.group.Annotations, nodegroup.MaxSizeKey)
	}),
)
