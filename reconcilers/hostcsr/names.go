package hostcsr

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

// nameField indexes the hosts of every namespace by name.
const nameField = "metadata.name"

// checkName refuses a name that is taken. It returns the object that the host is to be given, if there is one.
func (r *reconciler) checkName(ctx context.Context, host *infrav1.ByoHost, readmit bool) (*infrav1.ByoHost, error) {
	var sameName infrav1.ByoHostList
	if err := r.client.List(ctx, &sameName, client.MatchingFields{nameField: host.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("looking for hosts named %s: %w", host.Name, err)
	}
	for i := range sameName.Items {
		// An object that no agent has reported on reserves no name outside its own namespace.
		if other := &sameName.Items[i]; other.Namespace != host.Namespace && (other.Shared() || other.Status.AgentVersion != "") {
			return nil, refusal{fmt.Errorf("a host named %s is already enrolled in another namespace; rename this one", host.Name)}
		}
	}
	stored, err := lookup.Find[infrav1.ByoHost](ctx, r.live, client.ObjectKeyFromObject(host))
	switch {
	case stored == nil, stored.Spec.EnrolmentID == host.Spec.EnrolmentID:
	case stored.Spec.EnrolmentID == "" && stored.Spec.Claim == nil && !stored.HeldByEarlierProvider():
		// An operator made it ahead of the host.
	case stored.Asleep():
		err = refusal{fmt.Errorf("a host named %s is already enrolled, and the manager has switched it off; if it is gone, run: kubectl fromzero host forget %[1]s -n %s", host.Name, host.Namespace)}
	case readmit && !lifecycle.Alive(stored):
	case readmit:
		err = refusal{fmt.Errorf("a host named %s is already enrolled and has a heartbeat; stop its agent and wait for it to be Unreachable", host.Name)}
	default:
		err = refusal{fmt.Errorf("a host named %s is already enrolled; rename this one or, if it is the same machine, "+
			"use a BootstrapKubeconfig with spec.readmitHosts or run: kubectl delete byohost %s -n %s", host.Name, host.Name, host.Namespace)}
	}
	return stored, err
}
