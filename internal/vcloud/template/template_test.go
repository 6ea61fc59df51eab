package template_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
	"github.com/fromzero-dev/fromzero/internal/vcloud/template"
)

func pool(instanceType string) api.Pool {
	return api.Pool{ID: "p1", Name: "workers", InstanceType: instanceType, Zone: "hn-1"}
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(cpu),
		corev1.ResourceMemory:           resource.MustParse(memory),
		corev1.ResourcePods:             resource.MustParse("110"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
}

var _ = Describe("Node", func() {
	It("sizes a ready Node from the instance type, keeping fractions of a core", func() {
		node, err := template.Node(pool("v2g-standard-1-20"), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(node.Status).To(BeComparableTo(corev1.NodeStatus{
			Capacity:    resources("1", "20Gi"),
			Allocatable: resources("900m", "17Gi"),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}))
		Expect(node.Labels).To(Equal(map[string]string{
			"kubernetes.io/os":                       "linux",
			"kubernetes.io/arch":                     "amd64",
			"k8s.io.infra.vnetwork.io/instance-type": "v2g-standard-1-20",
			"k8s.io.infra.vnetwork.io/zone":          "hn-1",
		}))
	})

	DescribeTable("never guesses at a type",
		func(instanceType string) {
			Expect(template.Node(pool(instanceType), nil)).Error().To(MatchError(ContainSubstring("--pool-capacity=p1:cpu=")))
		},
		Entry(nil, ""),
		Entry(nil, "large"),
		Entry(nil, "v2g-standard-4"),
		Entry(nil, "v2g-standard-0-8"),
		Entry(nil, "v2g-gpu-8-32-1"),
		Entry(nil, "v2g-standard-4-99999999999999999999"),
	)

	It("takes what the user says of this pool, by name or id", func() {
		var overrides template.Overrides
		Expect(overrides.AddCapacity("workers:cpu=10, memory=40Gi")).To(Succeed())
		Expect(overrides.AddCapacity("p1:nvidia.com/gpu=2")).To(Succeed())
		Expect(overrides.AddCapacity("other:cpu=1")).To(Succeed())
		Expect(overrides.AddLabels("workers:kubernetes.io/arch=arm64")).To(Succeed())
		Expect(overrides.AddTaints("workers:gpu=yes:NoSchedule")).To(Succeed())

		node, err := template.Node(pool("custom"), overrides)
		Expect(err).NotTo(HaveOccurred())
		allocatable := resources("9", "34Gi")
		allocatable["nvidia.com/gpu"] = resource.MustParse("2")
		Expect(node.Status.Allocatable).To(BeComparableTo(allocatable))
		Expect(node.Labels).To(HaveKeyWithValue("kubernetes.io/arch", "arm64"))
		Expect(node.Spec.Taints).To(ConsistOf(corev1.Taint{Key: "gpu", Value: "yes", Effect: corev1.TaintEffectNoSchedule}))
	})

	DescribeTable("refuses a capacity",
		func(text, cause string) {
			Expect(new(template.Overrides).AddCapacity(text)).To(MatchError(ContainSubstring(cause)))
		},
		Entry(nil, "cpu=4", "expected POOL:"),
		Entry(nil, "workers:ram=8Gi", `"ram" is not one of`),
		Entry(nil, "workers:memory=8GB", `memory is "8GB"`),
		Entry(nil, "workers:memory=1e99", "up to 64Ti"),
	)
})
