package sharing_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var _ = It("A host that was taken back is kept for its group while a webhook fails the claim", func(ctx context.Context) {
	host := enrol(ctx, "a", 1, 0)[0]
	inference, batch := newTeam(ctx, nil), newTeam(ctx, nil)
	createQuota(ctx, nil,
		infrav1.NamespaceQuota{Name: inference.Namespace, Reserved: 1, Lend: 1}, infrav1.NamespaceQuota{Name: batch.Namespace})
	inference.addGroup(ctx, "serve")
	// At its min, the borrower replaces the Machine that gives way, and so asks for the host again.
	batch.addGroup(ctx, "spot", interruptible, func(group fixture.Group) {
		group.Deployment.Annotations[nodegroup.MinSizeKey] = "1"
		group.Deployment.Spec.Replicas = new(int32(1))
	})
	Eventually(ctx, batch.hosts).Should(ConsistOf(HaveField("Spec.Claim.Joined", true)))

	webhook := inference.failClaims(ctx)
	Expect(inference.Scale(ctx, "serve", 1)).To(Succeed())
	Eventually(ctx, inference.ByoMachines).Should(ConsistOf(
		fixture.HaveCondition("Ready", metav1.ConditionFalse, HaveField("Message", ContainSubstring("failed calling webhook")))))
	Consistently(ctx, fleet.Host).WithArguments(host.Name).WithTimeout(10 * time.Second).Should(And(
		HaveField("Spec.Claim", BeNil()), HaveField("Spec.Earmark", HaveField("For.Group", "serve"))))

	Expect(management.Client.Delete(ctx, webhook)).To(Succeed())
	// Sooner than the minute for which a host is held after a write to it that may have landed.
	Eventually(ctx, inference.hosts).WithTimeout(30 * time.Second).Should(HaveLen(1))
})

// failClaims puts a webhook that the API server does not trust in the way of the team's claims.
func (t team) failClaims(ctx context.Context) client.Object {
	GinkgoHelper()
	server := suite.Must(management.ServeWebhook(func(context.Context, admission.Request) admission.Response {
		return admission.Allowed("")
	}))
	DeferCleanup(server.Close)
	webhook := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: t.Namespace},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name:                    "untrusted.example.com",
			ClientConfig:            admissionregistrationv1.WebhookClientConfig{URL: &server.URL},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: pairs{corev1.LabelMetadataName: t.Namespace}},
			MatchConditions:         []admissionregistrationv1.MatchCondition{{Name: "claims", Expression: "has(object.spec.claim)"}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
				Rule: admissionregistrationv1.Rule{
					APIGroups:   []string{infrav1.GroupVersion.Group},
					APIVersions: []string{"*"},
					Resources:   []string{"byomachines"},
				},
			}},
		}},
	}
	Expect(management.Client.Create(ctx, webhook)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(management.Client.Delete(ctx, webhook)) })
	return webhook
}
