// Package optional watches kinds whose CRD may be installed late, or never.
package optional

import (
	"context"
	"fmt"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch

// untilServed bridges the moment between a CRD's creation and its kind's appearing in discovery. Should
// that take longer, the watch itself tries again every ten seconds.
var untilServed = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Steps: 12}

// Kind is source.TypedKind for a kind that need not exist. It starts when the CRD appears.
func Kind[O client.Object, R comparable](mgr manager.Manager, object O, events handler.TypedEventHandler[O, R],
	predicates ...predicate.TypedPredicate[O],
) source.TypedSource[R] {
	return source.TypedFunc[R](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[R]) error {
		kind, err := apiutil.GVKForObject(object, mgr.GetScheme())
		if err != nil {
			return fmt.Errorf("watching an optional kind: %w", err)
		}
		watch := sync.OnceFunc(func() {
			_ = wait.ExponentialBackoffWithContext(ctx, untilServed, func(context.Context) (bool, error) {
				_, err := mgr.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
				return err == nil, nil
			})
			if err := source.TypedKind(mgr.GetCache(), object, events, predicates...).Start(ctx, queue); err != nil {
				log.FromContext(ctx).Error(err, "Watching an optional kind", "kind", kind.Kind)
			}
		})
		return CRD(mgr, kind, func(context.Context) []R {
			watch()
			return nil
		}).Start(ctx, queue)
	})
}

// CRD queues requests whenever the CRD of a kind comes, changes or goes. Only metadata is cached.
func CRD[R comparable](mgr manager.Manager, kind schema.GroupVersionKind, requests func(context.Context) []R) source.TypedSource[R] {
	crds := &metav1.PartialObjectMetadata{}
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return source.TypedKind(mgr.GetCache(), crds,
		handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, crd *metav1.PartialObjectMetadata) []R {
			if crd.Name != CRDName(kind) {
				return nil
			}
			return requests(ctx)
		}))
}

// CRDName returns the name that Cluster API's contract demands of a kind's CRD.
func CRDName(kind schema.GroupVersionKind) string {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return plural.GroupResource().String()
}
