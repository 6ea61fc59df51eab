package webhooks

import (
	"cmp"
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// It fails open: while we are down, the CRD's rules refuse such a request instead.
// +kubebuilder:webhook:name=keep.byohost.fromzero.cluster.x-k8s.io,path=/mutate-byohost,mutating=true,failurePolicy=ignore,timeoutSeconds=2,admissionReviewVersions=v1,sideEffects=None,groups=infrastructure.cluster.x-k8s.io,versions=v1beta1,resources=byohosts,verbs=update

// SetupByoHost serves the webhook that lets a host be replaced from the manifest that made it. That manifest
// has none of what the manager has set since, so the webhook carries it over.
func SetupByoHost(mgr ctrl.Manager) {
	mgr.GetWebhookServer().Register("/mutate-byohost", &admission.Webhook{Handler: admission.HandlerFunc(keepManagedFields)})
}

func keepManagedFields(ctx context.Context, req admission.Request) admission.Response {
	var host, stored infrav1.ByoHost
	if err := decode(req, &host, &stored); err != nil {
		return unsure(ctx, err)
	}
	before := host.DeepCopy()
	host.Spec.EnrolmentID = cmp.Or(host.Spec.EnrolmentID, stored.Spec.EnrolmentID)
	host.Spec.SetAside = cmp.Or(host.Spec.SetAside, stored.Spec.SetAside)
	host.Spec.PowerState = cmp.Or(host.Spec.PowerState, stored.Spec.PowerState)
	if host.Spec.Capacity == nil {
		host.Spec.Capacity, host.Spec.DegradedFrom, host.Spec.Learned = stored.Spec.Capacity, stored.Spec.DegradedFrom, stored.Spec.Learned
	}
	if claim := stored.Spec.Claim; claim != nil && host.Spec.Claim == nil {
		host.SetClaim(*claim, stored.Spec.JoinMode)
		host.Spec.BootstrapSecret = stored.Spec.BootstrapSecret
	}
	return answer(before, &host, nil).WithWarnings(
		"kept the host's enrolment and any claim; to end the claim delete its Machine, and to end the enrolment delete the host")
}
