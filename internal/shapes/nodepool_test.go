package shapes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

var _ = It("Whatever a fleet does, each host stays in its one group, and no group with Machines rolls or goes", func() {
	random := rand.New(rand.NewPCG(1, 0))
	facts, homes, running := newFacts(), map[string]string{}, map[string]clusterv1.MachineTemplateSpec{}
	enrolledWith := map[string]int64{}
	for step := range 100 {
		switch i := random.IntN(len(facts.Hosts) + 1); {
		case i == len(facts.Hosts) || step%3 == 0:
			name := fmt.Sprint("h", step)
			enrolledWith[name] = 230 + random.Int64N(60)
			facts.Hosts = append(facts.Hosts, host(name, random.Int64N(3), enrolledWith[name]))
		case step%3 == 1:
			drifting := facts.Hosts[i]
			setMemory(drifting, (enrolledWith[drifting.Name]+random.Int64N(17)-8)<<30)
			drifting.Status.KubeletVersion, drifting.Labels["rack"] = fmt.Sprintf("v1.%d.0", 32+random.IntN(4)), fmt.Sprint(step)
		default:
			facts.Hosts = slices.Delete(facts.Hosts, i, i+1)
		}
		decision := settle(&facts)
		for _, h := range facts.Hosts {
			names := groupsOf(decision, h)
			Expect(names).To(HaveLen(1), h.Name)
			if home, known := homes[h.Name]; known {
				Expect(names[0]).To(Equal(home), h.Name)
			}
			homes[h.Name] = names[0]
		}
		for name, template := range running {
			Expect(facts.Deployments).To(ContainElement(And(HaveField("Name", name), HaveField("Spec.Template", template))))
		}
		for _, group := range shapes.Decide(facts).Groups {
			Expect(group.Deployment).To(Equal(group.Stored), "deciding again")
		}
		if step%20 == 0 {
			group := &facts.Deployments[random.IntN(len(facts.Deployments))]
			group.Spec.Replicas, running[group.Name] = new(int32(1)), *group.Spec.Template.DeepCopy()
		}
	}
})

var _ = Describe("A pool", func() {
	const cpu, gpu = "p-16c-64g", "p-8x-l4-16c-512g"
	var facts shapes.Facts
	BeforeEach(func() {
		facts = newFacts(host("cpu", 0, 64), host("gpu", 8, 512))
		settle(&facts)
	})
	running := func() {
		facts.Hosts = append(facts.Hosts, host("gpu-2", 8, 512))
		for _, h := range facts.Hosts[1:] {
			addMachine(&facts, &facts.Deployments[1], h)
		}
	}
	limits := func() (values []string) {
		for _, group := range settle(&facts).Groups {
			values = append(values, group.Deployment.Annotations[nodegroup.LimitKey])
		}
		return values
	}

	// With another name here, an upgrade of the manager would replace every Machine of every pool.
	It("names its templates as earlier releases did", func() {
		Expect(settle(&facts).Groups[1].Template.Name).To(Equal(gpu + "-aec60903"))
	})

	type spec = infrav1.ByoNodePoolSpec
	DescribeTable("rolls only for what a Node keeps from its start", func(change func(*spec), rolls bool) {
		running()
		before := facts.Deployments[1].Spec.Template.Spec
		change(&facts.Pool.Spec)
		var after shapes.Group
		Expect(settle(&facts).Groups).To(ContainElement(HaveField("Deployment.Name", gpu), &after))
		Expect(cmp.Equal(before, after.Deployment.Spec.Template.Spec)).To(Equal(!rolls))
	},
		Entry("labels", func(s *spec) { s.Labels = map[string]string{"a": "b"} }, true),
		Entry("taints", func(s *spec) { s.Taints = []corev1.Taint{{Key: "a", Effect: "NoSchedule"}} }, true),
		Entry("a version to install", func(s *spec) { s.Version, s.InstallerRef = "v1.34.4", &infrav1.Reference{} }, true),
		Entry("a patch release that nothing would install", func(s *spec) { s.Version = "v1.34.9" }, false),
		Entry("interruptible", func(s *spec) { s.Interruptible = true }, true),
		Entry("the version that it has", func(s *spec) { s.Version = "v1.34.3" }, false),
		Entry("a selector", func(s *spec) { s.Selector = metav1.SetAsLabelSelector(map[string]string{"a": "b"}) }, false),
		Entry("a split", func(s *spec) { s.SplitBy = []string{"rack"} }, false),
		Entry("a device", func(s *spec) { s.Capacity.GPUReplicas = "4" }, false),
		Entry("a max of zero", func(s *spec) { s.MaxSize = new(int32(0)) }, false),
	)

	DescribeTable("follows the cluster's version", func(cluster string, arrange func(), expected string) {
		facts.ClusterVersion = cluster
		arrange()
		Expect(settle(&facts).Groups[1].Deployment.Spec.Template.Spec.Version).To(Equal(expected))
	},
		Entry("at zero", "v1.35.1", func() { facts.Hosts[1].Status.KubeletVersion = "v1.35.0" }, "v1.35.1"),
		Entry("but not away from its hosts' kubelet", "v1.35.1", func() {}, "v1.34.3"),
		Entry("unless the cluster no longer takes that", "v1.38.0", func() {}, "v1.38.0"),
		Entry("or it joins with kubeadm", "v1.35.1",
			func() { facts.Pool.Spec.BootstrapTemplate.Kind = "KubeadmConfigTemplate" }, "v1.35.1"),
		Entry("with Machines and an installer", "v1.35.1",
			func() { running(); facts.Pool.Spec.InstallerRef = &infrav1.Reference{} }, "v1.35.1"),
		Entry("but never backwards", "v1.34.0", func() { running(); facts.Pool.Spec.InstallerRef = &infrav1.Reference{} }, "v1.34.3"),
		Entry("nor with Machines and no installer", "v1.34.9", running, "v1.34.3"),
		Entry("nor while it is not known", "", func() {}, "v1.34.3"),
	)

	It("rolls for no patch release while its hosts skip the installer", func() {
		facts.Pool.Spec.InstallerRef = &infrav1.Reference{}
		settle(&facts)
		running()
		facts.Hosts[1].Status.SkipInstallation, facts.Hosts[2].Status.SkipInstallation = true, true
		facts.Pool.Spec.Version = "v1.34.9"
		Expect(settle(&facts).Groups).To(HaveExactElements(
			HaveField("Deployment.Spec.Template.Spec.Version", "v1.34.9"), HaveField("Deployment.Spec.Template.Spec.Version", "v1.34.3")))
	})

	DescribeTable("checks its version against a cluster of 1.34", func(own string, expected OmegaMatcher) {
		Expect(shapes.CheckVersion(own, "v1.34.3")).To(expected)
	},
		Entry(nil, "", Succeed()),
		Entry(nil, "v1.34.9", Succeed()),
		Entry(nil, "v1.31.0", Succeed()),
		Entry(nil, "v1.30.9", MatchError(ContainSubstring("behind"))),
		Entry(nil, "v1.35.0", MatchError(ContainSubstring("newer"))),
	)

	It("rolls no group from before a split was removed", func() {
		facts.Pool.Spec.SplitBy, facts.Hosts[1].Labels["rack"] = []string{"rack"}, "a"
		settle(&facts)
		addMachine(&facts, &facts.Deployments[1], facts.Hosts[1])
		before := facts.Deployments[1].DeepCopy()
		facts.Pool.Spec.SplitBy, facts.Pool.Spec.Interruptible = nil, true
		Expect(settle(&facts).Groups[1].Deployment).To(And(HaveField("Name", gpu+"-a"), HaveField("Spec.Template", before.Spec.Template)))
	})

	DescribeTable("restores a group, and makes no second one", func(damage func(*clusterv1.MachineDeployment)) {
		running()
		// The group's name is no longer the one that its shape would be given.
		facts.Hosts = append(facts.Hosts, host("smaller", 8, 500))
		settle(&facts)
		before := facts.Deployments[1].DeepCopy()
		damage(&facts.Deployments[1])
		Expect(settle(&facts).Groups).To(HaveExactElements(HaveField("Deployment.Name", cpu), HaveField("Deployment", before)))
	},
		Entry("without its shape", func(g *clusterv1.MachineDeployment) { delete(g.Annotations, shapes.RecordKey) }),
		Entry("with a shape that cannot be read", func(g *clusterv1.MachineDeployment) { g.Annotations[shapes.RecordKey] = "{" }),
		Entry("without its label", func(g *clusterv1.MachineDeployment) { g.Labels = nil }),
	)

	It("counts a host that its requirements keep out as in no group, and not one that awaits a kubelet", func() {
		facts.Pool.Spec.CapacityRequirements = corev1.ResourceList{infrav1.ResourceNVIDIAGPU: resource.MustParse("1")}
		facts.Pool.Spec.Version = "v1.33.0"
		Expect(settle(&facts).LeftOut).
			To(ConsistOf(shapes.LeftOut{Host: facts.Hosts[0], Why: "it has less nvidia.com/gpu than the required 1"}))
	})

	It("lets a group go only once it has no hosts, replicas or Machines", func() {
		running()
		facts.Hosts, facts.WithMachines = nil, sets.New(cpu)
		Expect(shapes.Decide(facts).Spent).To(BeEmpty())
		facts.WithMachines = nil
		Expect(shapes.Decide(facts).Spent).To(ConsistOf(HaveField("Name", cpu)))
	})

	It("keeps a group whose hosts a quota bars it from, and makes none for such a host", func() {
		facts.Pool.Spec.SplitBy, facts.Hosts[1].Labels["rack"] = []string{"rack"}, "a"
		settle(&facts)
		facts.Hosts, facts.Barred = nil, []*infrav1.ByoHost{facts.Hosts[1], host("new", 2, 64)}
		Expect(limits()).To(Equal([]string{"0"}))
		Expect(settle(&facts).Groups).To(ConsistOf(HaveField("Deployment.Name", gpu+"-a")))
	})

	It("makes no group over Machines whose own is missing", func() {
		facts.Deployments, facts.WithMachines = nil, sets.New(gpu)
		Expect(shapes.Decide(facts)).
			To(And(HaveField("Groups", ConsistOf(HaveField("Deployment.Name", cpu))), HaveField("Waiting.Message", ContainSubstring(gpu))))
	})

	It("leaves alone a copy of its group, and a group that has the name it wanted", func() {
		facts.Deployments[0].Name, facts.Deployments[1].Labels, facts.Deployments[1].OwnerReferences = "copy", nil, nil
		decision := shapes.Decide(facts)
		Expect(decision.Spent).To(BeEmpty())
		Expect(decision.Groups).To(HaveExactElements(HaveField("Deployment.Name", cpu), HaveField("Deployment.Name", gpu+"-2")))
	})

	It("shares its max between its groups", func() {
		running()
		facts.Pool.Spec.MaxSize = new(int32(3))
		Expect(limits()).To(Equal([]string{"1", "3"}))
		facts.Pool.Spec.MaxSize = new(int32(1))
		Expect(limits()).To(Equal([]string{"0", "2"}))
	})

	It("stops a group from growing once it is split", func() {
		running()
		facts.Pool.Spec.SplitBy, facts.Hosts[1].Labels["rack"], facts.Hosts[2].Labels["rack"] = []string{"rack"}, "a", "a"
		Expect(limits()).To(Equal([]string{"10000", "2", "10000"}))
		Expect(facts.Deployments[2].Name).To(Equal(gpu + "-a"))
	})

	It("takes a lost card for a fault and not a shape", func() {
		broken := host("broken", 7, 512)
		broken.Spec.Capacity = corev1.ResourceList{"ephemeral-storage": {}, infrav1.ResourceNVIDIAGPU: resource.MustParse("8")}
		facts.Hosts = append(facts.Hosts, broken)
		Expect(shapes.Decide(facts)).To(And(HaveField("Groups", HaveLen(2)), HaveField("LeftOut", ConsistOf(HaveField("Host", broken)))))
	})

	It("asks for cards only of the shapes that have them", func() {
		facts.Pool.Spec.Capacity.DRADriver = "gpu.nvidia.com"
		Expect(settle(&facts).Groups).To(HaveExactElements(
			HaveField("Template.Spec.Capacity", BeZero()), HaveField("Template.Spec.Capacity", facts.Pool.Spec.Capacity)))
	})

	It("takes back the annotations that it gave, and no others", func() {
		facts.Pool.Spec.GroupAnnotations = map[string]string{nodegroup.ScaleUpKey: "all-or-nothing"}
		Expect(settle(&facts).Groups).To(HaveEach(HaveField("Deployment.Annotations", HaveKey(nodegroup.ScaleUpKey))))
		facts.Pool.Spec.GroupAnnotations, facts.Deployments[0].Annotations[nodegroup.ProvisionTimeKey] = nil, "40m"
		Expect(settle(&facts).Groups[0].Deployment.Annotations).
			To(And(HaveKey(nodegroup.ProvisionTimeKey), Not(HaveKey(nodegroup.ScaleUpKey))))
	})

	It("refuses a taint that a template would drop", func() {
		facts.Pool.Spec.Taints = []corev1.Taint{{Key: "a", Effect: "NoSchedul"}}
		Expect(shapes.Validate(facts.Pool)).To(MatchError(ContainSubstring("spec.taints")))
	})
})
