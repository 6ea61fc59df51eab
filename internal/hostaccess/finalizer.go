package hostaccess

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
)

// Finalizer keeps a host's binding, role and Lease for as long as the host may be a Node. Deleting a namespace
// would otherwise cut the agent off before it is told to clean the host.
const Finalizer = "fromzero.cluster.x-k8s.io/host-access"

// Protect adds the finalizer. What belongs to an earlier host of the same name loses it instead.
func Protect(ctx context.Context, c client.Client, host *infrav1.ByoHost) error {
	return setFinalizer(ctx, c, client.ObjectKeyFromObject(host), func(object client.Object) bool {
		owner := metav1.GetControllerOfNoCopy(object)
		return owner == nil || owner.UID == host.UID
	})
}

// Unprotect removes the finalizer, for a host that has no claim or is gone.
func Unprotect(ctx context.Context, c client.Client, host client.ObjectKey) error {
	return setFinalizer(ctx, c, host, func(client.Object) bool { return false })
}

func setFinalizer(ctx context.Context, c client.Client, host client.ObjectKey, wanted func(client.Object) bool) error {
	for _, object := range objectsOf(host) {
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil && object.GetLabels()[infrav1.ManagedLabel] != "" {
			err = write.Object(ctx, c, object, func() {
				if !wanted(object) {
					controllerutil.RemoveFinalizer(object, Finalizer)
				} else if object.GetDeletionTimestamp().IsZero() {
					controllerutil.AddFinalizer(object, Finalizer)
				}
			})
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("keeping the host's access until it is clean: %w", err)
		}
	}
	return nil
}
