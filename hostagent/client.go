package hostagent

import (
	"context"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// newClient knows its three kinds, so that thousands of agents ask the API server for no discovery.
func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), infrav1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	mapper.Add(infrav1.GroupVersion.WithKind(infrav1.ByoHostKind), meta.RESTScopeNamespace)
	config.UserAgent, config.QPS, config.Burst = "byoh-hostagent", 20, 40
	return client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
}

// watch signals each change to the host's own ByoHost, and its first sight.
func (a *agent) watch(ctx context.Context, changed chan<- struct{}) {
	own := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: a.key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", a.key.Name), Raw: &raw}
	}
	signal := func(object any) { //nolint:forbidigo // The informer's signature.
		host, isHost := object.(*infrav1.ByoHost)
		if tell := a.onChange.Load(); tell != nil && isHost {
			(*tell)(host)
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &infrav1.ByoHost{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				var hosts infrav1.ByoHostList
				return &hosts, a.client.List(ctx, &hosts, own(options))
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return a.client.Watch(ctx, &infrav1.ByoHostList{}, own(options))
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    signal,
			UpdateFunc: func(_, object any) { signal(object) }, //nolint:forbidigo // The informer's signature.
		},
	})
	informer.RunWithContext(ctx)
}
