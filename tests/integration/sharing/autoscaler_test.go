package sharing_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/bmcsim"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

const (
	bootTime = time.Minute
	// patience is for a wait that has boots in it.
	patience = 6 * time.Minute
)

// provisioningRequests is as much of the autoscaler's CRD as it needs.
const provisioningRequests = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequests.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  names: {kind: ProvisioningRequest, plural: provisioningrequests}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

const fourHostJob = `
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {name: job}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets: [{count: 4, podTemplateRef: {name: job}}]
`

// startAutoscaler leaves the autoscaler's back-off and its scan interval at their defaults.
func (t team) startAutoscaler(ctx context.Context, args ...string) {
	GinkgoHelper()
	args = append(args, "--node-group-auto-discovery=clusterapi:namespace="+t.Namespace, "--scan-interval=10s")
	DeferCleanup(suite.Must(management.StartAutoscaler(ctx, lab.AutoscalerOptions{Workload: t.Workload, Args: args})).Stop)
}

// switchOff puts hosts under a power policy, and waits until they sleep.
func switchOff(ctx context.Context, idleTimeout time.Duration, hosts []*simhost.Host) {
	GinkgoHelper()
	redfish := bmcsim.StartRedfish()
	DeferCleanup(redfish.Stop)
	Expect(management.Client.Create(ctx, bmcsim.Secret(fleet.Namespace, redfish.CA()))).To(Succeed())
	for _, host := range hosts {
		Expect(fleet.SetPower(ctx, host.Name, redfish.Add(host).Address)).To(Succeed())
	}
	Expect(management.Client.Create(ctx, fleet.PowerPolicy(idleTimeout, 0))).To(Succeed())
	Eventually(ctx, fleet.Hosts).Should(HaveEach(HaveField("Status.State", infrav1.HostPoweredOff)))
}

func note(event string, since time.Time) time.Duration {
	took := time.Since(since)
	AddReportEntry(fmt.Sprintf("%5.1f s  %s", took.Seconds(), event), ReportEntryVisibilityAlways)
	return took
}

var _ = Describe("With the real autoscaler, and hosts that take a minute to boot,", func() {
	BeforeEach(func() {
		if !lab.HasAutoscaler() {
			Skip("CLUSTER_AUTOSCALER does not name a stock Cluster Autoscaler binary")
		}
	})

	DescribeTable("five pods over a preferred pool of two and a second of five take five hosts", func(ctx context.Context, maxKey string) {
		switchOff(ctx, time.Second, append(enrol(ctx, "preferred", 2, bootTime), enrol(ctx, "second", 5, bootTime)...))
		web := newTeam(ctx, suite.StartCluster(ctx))
		for _, rack := range []string{"preferred", "second"} {
			web.addGroup(ctx, rack, func(group fixture.Group) {
				group.Deployment.Annotations = pairs{nodegroup.MinSizeKey: "0", maxKey: "20"}
				group.Template.Spec.Template.Spec.Selector.MatchLabels = inFleet(pairs{"rack": rack})
			})
			// A kept max starts at 0, and the autoscaler passes over such a group.
			Eventually(ctx, web.size).WithArguments(rack).ShouldNot(Equal("0 of 0"))
		}
		Expect(web.Workload.Client.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-priority-expander"},
			Data:       pairs{"priorities": "20: [.*/preferred]\n10: [.*/second]\n"},
		})).To(Succeed())
		web.run(ctx, wholeHost(), 5)
		web.startAutoscaler(ctx, "--expander=priority")

		start, most := time.Now(), 0
		Eventually(ctx, func(g Gomega) {
			most = max(most, len(suite.Must(web.ByoMachines(ctx))))
			g.Expect(web.running(ctx)).To(HaveLen(5))
		}).WithTimeout(patience).WithPolling(time.Second).Should(Succeed())
		note("five pods run", start)
		Expect(most).To(Equal(5))
		Expect(web.size(ctx, "preferred")).To(HavePrefix("2 of"))
	},
		Entry("if Fromzero keeps the max", nodegroup.LimitKey),
		Entry("if the groups have their own", nodegroup.MaxSizeKey),
	)

	It("batch fills the fleet, inference takes its hosts back, and batch claims one that comes free", func(ctx context.Context) {
		switchOff(ctx, time.Minute, enrol(ctx, "a", 4, bootTime))
		inference, batch := newTeam(ctx, suite.StartCluster(ctx)), newTeam(ctx, suite.StartCluster(ctx))
		createQuota(ctx, nil,
			infrav1.NamespaceQuota{Name: inference.Namespace, Reserved: 2, Lend: 2}, infrav1.NamespaceQuota{Name: batch.Namespace})
		inference.addGroup(ctx, "serve")
		batch.addGroup(ctx, "spot", interruptible)
		inference.startAutoscaler(ctx)
		batch.startAutoscaler(ctx)

		start := time.Now()
		batch.run(ctx, wholeHost(), 6)
		Eventually(ctx, batch.running).WithTimeout(patience).Should(HaveLen(4))
		note("batch runs on every host", start)

		start = time.Now()
		service := inference.run(ctx, wholeHost(), 2)
		Eventually(ctx, fleet.Hosts).Should(ContainElement(HaveField("Spec.Earmark", Not(BeNil()))))
		note("a host is earmarked", start)
		// The pods may leave before the notice ends, and a release begins when their Machine is deleted.
		Eventually(ctx, batch.Machines).WithTimeout(patience).Should(ContainElement(HaveField("DeletionTimestamp", Not(BeNil()))))
		Expect(note("its release begins", start)).To(BeNumerically("<", infrav1.DefaultNotice+30*time.Second))
		Eventually(ctx, inference.hosts).Should(HaveLen(2))
		note("inference has its hosts", start)
		Eventually(ctx, inference.running).Should(HaveLen(2))
		note("its pods run", start)
		Consistently(ctx, batch.size).WithArguments("spot").WithTimeout(25 * time.Second).Should(Equal("2 of 2"))
		Expect(batch.running(ctx)).To(HaveLen(2))

		inference.resize(ctx, service, 1)
		Eventually(ctx, inference.hosts).WithTimeout(patience).Should(HaveLen(1))
		start = time.Now()
		Eventually(ctx, batch.hosts).Should(HaveLen(3))
		Expect(note("batch claims the host that came free", start)).To(BeNumerically("<", 30*time.Second))
	})

	It("a ProvisioningRequest for four hosts lands on one rack", func(ctx context.Context) {
		switchOff(ctx, time.Second, append(enrol(ctx, "a", 3, bootTime), enrol(ctx, "b", 4, bootTime)...))
		training := newTeam(ctx, suite.StartCluster(ctx))
		training.addGroup(ctx, "job", inOneRack)
		Expect(training.Workload.Submit(ctx, "", provisioningRequests)).To(Succeed())
		Expect(training.Workload.Client.Create(ctx, &corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "job"},
			Template:   corev1.PodTemplateSpec{Spec: wholeHost()},
		})).To(Succeed())
		Eventually(ctx, training.Workload.Submit).WithArguments(metav1.NamespaceDefault, fourHostJob).Should(Succeed())
		training.startAutoscaler(ctx, "--enable-provisioning-requests")

		start := time.Now()
		inRackB := And(HaveField("Status.State", infrav1.HostInUse), HaveField("Labels", HaveKeyWithValue("rack", "b")))
		Eventually(ctx, training.hosts).WithTimeout(patience).Should(And(HaveLen(4), HaveEach(inRackB)))
		note("four Nodes are in one rack", start)
	})
})
