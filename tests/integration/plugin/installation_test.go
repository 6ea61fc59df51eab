package plugin_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/lab"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

func inModule(ctx context.Context, module, path string) string {
	return filepath.Join(strings.TrimSpace(run(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Stdout), path)
}

var _ = Describe("The doctor, on an installation", func() {
	It("follows the webhook of any release to its Service, Deployment and Certificate", func(ctx context.Context) {
		s := newFixture(ctx, fixture.Options{NoCluster: true})
		var own admissionregistrationv1.MutatingWebhookConfiguration
		Expect(management.Client.Get(ctx, client.ObjectKey{Name: "byoh-mutating-webhook-configuration"}, &own)).To(Succeed())
		Expect(management.Client.Delete(ctx, &own)).To(Succeed())
		own.ResourceVersion = ""
		DeferCleanup(func(ctx context.Context) error { return management.Client.Create(ctx, &own) })
		s.diagnose(ctx, []string{"NotInstalled"})

		release := own.DeepCopy()
		release.ObjectMeta = metav1.ObjectMeta{
			Name: "ops", Annotations: map[string]string{"cert-manager.io/inject-ca-from": s.Namespace + "/ops-serving"},
		}
		for i := range release.Webhooks {
			release.Webhooks[i].ClientConfig = admissionregistrationv1.WebhookClientConfig{
				Service: &admissionregistrationv1.ServiceReference{Namespace: s.Namespace, Name: "ops-webhook"},
			}
		}
		Expect(management.Client.Create(ctx, release)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return management.Client.Delete(ctx, release) })
		s.diagnose(ctx, []string{"ServiceMissing", "WebhookOrder", "CertManagerMissing"})

		crd := inModule(ctx, "github.com/cert-manager/cert-manager", "deploy/crds/cert-manager.io_certificates.yaml")
		s.kubectl(ctx, "create", "-f", crd, "-f", "testdata/release.yaml")
		DeferCleanup(func(ctx context.Context) { s.kubectl(ctx, "delete", "-f", crd) })
		down := s.diagnose(ctx, []string{"ManagerDown", "WebhookOrder", "CertificateMissing"})[0]
		Expect(down.Commands).To(ConsistOf("kubectl scale deployment/ops-manager -n " + s.Namespace + " --replicas=1"))

		suite.Must(s.Apply(ctx, fmt.Sprintf(`{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: ops-serving},
			spec: {secretName: a, issuerRef: {name: a}, dnsNames: [ops-webhook.%s.svc]}}`, s.Namespace)))
		for _, step := range []struct{ status, reason string }{
			{`{}`, "CertificateNotReady"},
			{`{"conditions":[{"type":"Ready","status":"True"}]}`, "CANotInjected"},
			{`{"notAfter":"2020-01-01T00:00:00Z"}`, "CertificateExpired"},
		} {
			s.kubectl(ctx, "patch", "certificate/ops-serving", "--subresource=status", "--type=merge", "-p", `{"status":`+step.status+`}`)
			s.diagnose(ctx, []string{"ManagerDown", "WebhookOrder", step.reason})
		}
	})

	It("names a manager that has stopped, and the bootstrap data that waits for it", func(ctx context.Context) {
		s := newFixture(ctx, fixture.Options{})
		s.withPool(ctx)
		s.writeAutoscalerStatus(ctx, 0)
		DeferCleanup(s.removeAutoscalerStatus)
		suite.RestartManager(ctx, management, "--enable-leader-election")
		DeferCleanup(management.Client.Delete, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: lab.ManagerAccount.Namespace, Name: "fromzero-manager"},
		})
		Eventually(ctx, management.Manager.Leads).Should(BeTrue())
		management.StopManager()
		Expect(s.Scale(ctx, "gpu", 1)).To(Succeed())
		s.diagnose(ctx, []string{"NoLeader", "NoBootstrapData"})
		Expect(s.findings(ctx, "--patience=5m")).To(ContainElement(HaveField("Severity", BeEquivalentTo("Waiting"))))
	})

	Context("with a second cluster", Ordered, func() {
		var bare *lab.Cluster
		BeforeAll(func(ctx context.Context) { bare = suite.StartCluster(ctx) })

		It("says so when it is pointed at a cluster without Cluster API", func(ctx context.Context) {
			s := pluginFixture{&fixture.Fixture{Namespace: metav1.NamespaceDefault}}
			s.diagnose(ctx, []string{"ClusterAPIMissing"}, "--kubeconfig", bare.KubeconfigPath)
			Expect(s.plugin(ctx, "host", "cordon", "a", "--kubeconfig", bare.KubeconfigPath).Stderr).
				To(ContainSubstring("no BYOH provider"))
		})

		It("examines groups where there is nothing of Fromzero's", func(ctx context.Context) {
			kubectl := func(stdin string, args ...string) error {
				_, _, err := bare.Kubectl(ctx, stdin, args...)
				return err
			}
			Expect(kubectl("", "create", "-f",
				inModule(ctx, "sigs.k8s.io/cluster-api", "core/config/crd/bases/cluster.x-k8s.io_machinedeployments.yaml"))).To(Succeed())
			Eventually(ctx, func() error { return kubectl("", "apply", "-f", "testdata/uncorrected.yaml") }).Should(Succeed())

			s := pluginFixture{&fixture.Fixture{Namespace: metav1.NamespaceDefault}}
			s.diagnose(ctx, []string{"NotInstalled", "ClusterMissing", "WrongKey", "ProviderMissing"}, "--kubeconfig", bare.KubeconfigPath)
		})

		It("reads the real autoscaler's status in the workload cluster", func(ctx context.Context) {
			if !lab.HasAutoscaler() {
				Skip("CLUSTER_AUTOSCALER is not set")
			}
			Expect(bare.Submit(ctx, metav1.NamespaceSystem, clusterDNS)).To(Succeed())
			s := newFixture(ctx, fixture.Options{Workload: bare})
			host := s.withPool(ctx)
			start := func(filter string) *lab.Autoscaler {
				autoscaler := suite.Must(management.StartAutoscaler(ctx, lab.AutoscalerOptions{
					Workload: bare, Args: []string{"--node-group-auto-discovery=clusterapi:namespace=" + s.Namespace + filter},
				}))
				DeferCleanup(autoscaler.Stop)
				return autoscaler
			}

			By("leaving the group out of its discovery")
			autoscaler := start(",team=other")
			s.diagnose(ctx, []string{"NotInStatus"})
			autoscaler.Stop()
			start("")
			s.expectHealthy(ctx)

			By("having the guard refuse it, as it does a group with its own max")
			s.kubectl(ctx, "annotate", "md/gpu", "--overwrite", nodegroup.LimitKey+"-", nodegroup.MaxSizeKey+"=3")
			Expect(s.plugin(ctx, "host", "cordon", host.Name).Status).To(BeZero())
			_, _, err := bare.Kubectl(ctx, "", "run", "pending", "--image=a")
			Expect(err).NotTo(HaveOccurred())
			s.diagnose(ctx, []string{"Backoff", "NoFreeHost"})
		})
	})
})
