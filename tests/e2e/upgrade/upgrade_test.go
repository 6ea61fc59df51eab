//go:build e2e

package upgrade_test

import (
	"bytes"
	"context"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/lab/testhost"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var hardwareLabel = regexp.MustCompile(`capacity\.infrastructure\.cluster\.x-k8s\.io/[a-z-]+=[^,"]*,`)

var _ = Describe("An upgrade from the latest release", Ordered, func() {
	var (
		network                   *testhost.Network
		management                *lab.Lab
		s                         *fixture.Fixture
		joining, inUse, releasing *host
		running                   nodeIdentity
	)

	BeforeAll(func(ctx context.Context) {
		network = suite.Must(testhost.NewNetwork(ctx))
		management = suite.StartLab(ctx, lab.Options{ClusterOptions: lab.ClusterOptions{Address: testhost.Gateway}, Released: true})
		Expect(management.Client.Create(ctx, testhost.KubeletConfigMap())).To(Succeed())
		s = suite.Must(fixture.New(ctx, management, fixture.Options{}))

		inUse = enrol(ctx, network, s, "in-use", (*testhost.Host).StartReleasedAgent)
		inUse.scale(ctx, 1)
		releasing = enrol(ctx, network, s, "releasing", (*testhost.Host).StartReleasedAgent)
		releasing.scale(ctx, 1)
		joining = enrol(ctx, network, s, "joining", (*testhost.Host).StartReleasedAgent)
		inUse.awaitJoined(ctx)
		releasing.awaitJoined(ctx)
		running = inUse.identity(ctx)

		releasing.scaleAndHold(ctx, 0, "stop-post", infrav1.ClaimReleasing)
		joining.scaleAndHold(ctx, 1, "start-pre", infrav1.ClaimJoining)
		suite.AwaitState(ctx, s, releasing.Name, infrav1.HostReleasing)
		suite.AwaitState(ctx, s, joining.Name, infrav1.HostJoining)
	})

	JustAfterEach(func() {
		if management != nil {
			suite.ReportLogs(management, "manager")
		}
	})

	It("loses no stored field, and restarts no Node", func(ctx context.Context) {
		By("waiting until the released manager has written all that it will")
		before := stored(ctx, s)
		Eventually(ctx, func() []string {
			earlier := before
			before = stored(ctx, s)
			return lostFields("", earlier, before)
		}).WithPolling(time.Second).MustPassRepeatedly(3).Should(BeEmpty())
		Expect(before).To(And(HaveKey("ByoHost/in-use"), HaveKey(HavePrefix("ByoMachine/")), HaveKey("Secret/"+infrav1.JoinSecretName(joining.Name))))

		By("upgrading the manifests and the manager")
		Expect(management.Upgrade(ctx)).To(Succeed())
		Eventually(ctx, func(g Gomega) {
			metrics, err := management.Manager.Metrics(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			for _, controller := range []string{"byohost", "byomachine", "nodegroup"} {
				g.Expect(metrics.Sum("controller_runtime_reconcile_total", map[string]string{"controller": controller})).To(BeNumerically(">=", 3), controller)
			}
		}).Should(Succeed())
		// This result was wrong in 0.7.0, and must be corrected.
		for name, object := range before {
			before[name] = bytes.ReplaceAll(object, []byte(`"reason":"NoAPIServer","status":"False"`), []byte(`"reason":"NoAPIServer","status":"True"`))
		}
		// A condition may differ for a moment, until the new manager has connected to the cluster.
		Eventually(ctx, func() []string {
			after := stored(ctx, s)
			// A group's labels are a list in a string, which has gained those of its hosts' hardware.
			for name, object := range after {
				after[name] = hardwareLabel.ReplaceAll(object, nil)
			}
			return lostFields("", before, after)
		}).WithTimeout(time.Minute).WithPolling(time.Second).MustPassRepeatedly(5).Should(BeEmpty())
		Expect(inUse.identity(ctx)).To(Equal(running))
	})

	It("lets released agents finish the join and the release that they began", func(ctx context.Context) {
		claim := suite.Must(s.Host(ctx, joining.Name)).Spec.Claim.ID
		joining.resume(ctx)
		releasing.resume(ctx)
		joining.awaitJoined(ctx)
		Expect(s.Host(ctx, joining.Name)).To(HaveField("Spec.Claim.ID", claim))
		releasing.awaitClean(ctx)
	})

	It("claims and releases hosts with released agents, one of them enrolled since", func(ctx context.Context) {
		releasing.scale(ctx, 1)
		later := enrol(ctx, network, s, "later", (*testhost.Host).StartReleasedAgent)
		later.scale(ctx, 1)
		releasing.awaitJoined(ctx)
		releasing.scale(ctx, 0)
		later.awaitJoined(ctx)
		later.scale(ctx, 0)
		releasing.awaitClean(ctx)
		later.awaitClean(ctx)
	})

	It("lets today's agent take over a released agent's Node, and release it clean", func(ctx context.Context) {
		inUse.replaceAgent(ctx, inUse.UpgradeAgent)
		Expect(inUse.identity(ctx)).To(Equal(running))
		inUse.scale(ctx, 0)
		inUse.awaitClean(ctx)
	})

	It("can be rolled back on a host that today's agent enrolled and joined", func(ctx context.Context) {
		h := enrol(ctx, network, s, "rolled-back", (*testhost.Host).StartAgent)
		h.scale(ctx, 1)
		h.awaitJoined(ctx)
		joined := h.identity(ctx)
		h.replaceAgent(ctx, h.RollBackAgent)
		Expect(h.identity(ctx)).To(Equal(joined))
		h.scale(ctx, 0)
		h.awaitClean(ctx)
	})
})
