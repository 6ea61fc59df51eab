package nodepool_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/plan"
	"github.com/fromzero-dev/fromzero/internal/shapes"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var _ = Describe("With the real autoscaler", func() {
	const product = "nvidia.com/gpu.product"
	BeforeEach(func() {
		if !lab.HasAutoscaler() {
			Skip("CLUSTER_AUTOSCALER does not name a stock Cluster Autoscaler binary")
		}
	})
	// A new autoscaler remembers no Node, as with the example's values after a minute.
	startAutoscaler := func(ctx context.Context, args ...string) {
		GinkgoHelper()
		args = append(args, plan.Expander, "--node-group-auto-discovery=clusterapi:namespace="+s.Namespace)
		DeferCleanup(suite.Must(management.StartAutoscaler(ctx, lab.AutoscalerOptions{Args: args})).Stop)
	}
	wanting := func(gpus int64) corev1.PodSpec {
		return fixture.GPUPod("lab.invalid/none", infrav1.ResourceNVIDIAGPU, gpus)
	}
	awaitPod := func(ctx context.Context, what string, node types.GomegaMatcher) {
		GinkgoHelper()
		begun := time.Now()
		Eventually(ctx, s.Pods).WithTimeout(4 * time.Minute).Should(ContainElement(HaveField("Spec.NodeName", node)))
		AddReportEntry(fmt.Sprintf("%s after %.0f s", what, time.Since(begun).Seconds()))
	}

	It("a pod runs on a new kind of host with no further command, and on another when that dies", func(ctx context.Context) {
		enrol(ctx, 1, "a")
		applyAsTenant(ctx)
		patchPool(ctx, `{"unhealthyAfterSeconds": 10}`)
		startAutoscaler(ctx)
		suite.Must(s.StartWorkload(ctx, wanting(8)))
		first := enrol(ctx, 8, "a")
		awaitPod(ctx, "the pod had the new host", Equal(first.Name))

		second := enrol(ctx, 8, "b")
		first.CutPower()
		awaitPod(ctx, "the dead host's pod had another", Equal(second.Name))
		Expect(s.Group(ctx, small)).To(HaveField("Spec.Replicas", HaveValue(BeZero())))
	})

	It("a job that needs all its hosts is offered first to the group that has the most room", func(ctx context.Context) {
		for _, rack := range []string{"a", "b", "c"} {
			enrol(ctx, 1, rack)
		}
		roomy := enrol(ctx, 8, "d")
		applyAsTenant(ctx)
		patchPool(ctx, `{"splitBy": ["rack"], "groupAnnotations": {"`+nodegroup.ScaleUpKey+`": "all-or-nothing"}}`)
		Eventually(ctx, groups).Should(And(HaveLen(4), HaveEach(haveMax(shapes.NoLimit))))
		Eventually(ctx, priorities).Should(ContainSubstring(large + "-d"))
		for range 4 {
			suite.Must(s.StartWorkload(ctx, wanting(1)))
		}
		Eventually(ctx, s.Pods).Should(And(HaveLen(4), HaveEach(HaveField("Status.Conditions", Not(BeEmpty())))))

		// Each refusal takes a loop. With a back-off of one loop, the small groups could take turns for ever.
		startAutoscaler(ctx, "--initial-node-group-backoff-duration=1s", "--max-node-group-backoff-duration=1s")
		Eventually(ctx, s.Pods).WithTimeout(90 * time.Second).Should(HaveEach(HaveField("Spec.NodeName", roomy.Name)))
	})

	It("a pod that selects a DaemonSet's label wakes the right group from zero", func(ctx context.Context) {
		hosts := map[string]*simhost.Host{small: enrol(ctx, 1, "a"), large: enrol(ctx, 8, "a")}
		applyAsTenant(ctx)
		label := func(ctx context.Context, group string) error {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: hosts[group].Name}}
			before := node.DeepCopy()
			node.Labels = map[string]string{product: group}
			return management.Client.Patch(ctx, node, client.MergeFrom(before))
		}
		for group, host := range hosts {
			join(ctx, group, host)
			Expect(label(ctx, group)).To(Succeed())
			Eventually(ctx, s.Group).WithArguments(group).Should(advertiseLabel(product + "=" + group))
			Expect(s.Scale(ctx, group, 0)).To(Succeed())
			suite.AwaitState(ctx, s, host.Name, infrav1.HostReady)
		}

		// By its size and by the priorities, this pod would get the small host.
		pod := wanting(1)
		pod.NodeSelector[product] = large
		suite.Must(s.StartWorkload(ctx, pod))
		startAutoscaler(ctx)
		Eventually(ctx, label).WithArguments(large).WithTimeout(3 * time.Minute).Should(Succeed())
		awaitPod(ctx, "the labelled Node had the pod", Equal(hosts[large].Name))
		Expect(s.Group(ctx, small)).To(HaveField("Spec.Replicas", HaveValue(BeZero())))
	})
})
