package hostagent

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/enrolment"
	"github.com/fromzero-dev/fromzero/hostagent/internal/kube"
)

const requestTimeout = 15 * time.Second

// clients reach the host's own objects.
type clients struct {
	hosts                 *kube.Client[*infrav1.ByoHost]
	leases, shardedLeases *kube.Client[*coordinationv1.Lease]
	secrets               *kube.Client[*corev1.Secret]
}

func newClients(credential *enrolment.Credential, host types.NamespacedName) (clients, error) {
	hosts, hostsErr := kube.Hosts(credential.Config, credential.Namespace)
	leases, leasesErr := kube.Leases(credential.Config, credential.Namespace)
	sharded, shardedErr := kube.Leases(credential.Config, infrav1.ShardedLease(host).Namespace)
	secrets, secretsErr := kube.Secrets(credential.Config, credential.Namespace)
	return clients{hosts, leases, sharded, secrets}, cmp.Or(hostsErr, leasesErr, shardedErr, secretsErr)
}

func (a *agent) readHost(ctx context.Context) (*infrav1.ByoHost, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	host, err := a.hosts.Get(ctx, a.key.Name)
	if err != nil {
		return nil, fmt.Errorf("reading the ByoHost: %w", err)
	}
	a.sharded.Store(host.Status.ShardedLease)
	return host, nil
}

// writeStatus stores what change does to the host's status: only if that is something, and only if nobody
// has written since the host was read.
func (a *agent) writeStatus(ctx context.Context, host *infrav1.ByoHost, change func()) error {
	before := host.DeepCopy()
	change()
	if equality.Semantic.DeepEqual(before.Status, host.Status) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	before.ResourceVersion = "" // The patch then includes the resourceVersion, as a precondition.
	if err := a.hosts.Patch(ctx, before, host, "status"); err != nil {
		return fmt.Errorf("writing the ByoHost's status: %w", err)
	}
	return nil
}

// watch signals on changed when the host's own ByoHost is first listed, and at each update.
func (a *agent) watch(ctx context.Context, changed chan<- struct{}) {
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
		ObjectType:    &infrav1.ByoHost{},
		ListerWatcher: a.hosts.ListWatch(a.key.Name),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    signal,
			UpdateFunc: func(_, object any) { signal(object) }, //nolint:forbidigo // The informer's signature.
		},
	})
	informer.RunWithContext(ctx)
}
