package workload

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// recentFor is short enough that nobody who corrects a cluster's settings waits for it.
const recentFor = 5 * time.Second

// Recent keeps a burst of joins from asking a cluster the same things for each. A watch would cost more, since it would
// hold every ConfigMap and Secret of kube-system for as long as the manager runs.
type Recent struct{ known *cache.Expiring }

// NewRecent remembers nothing yet.
func NewRecent() Recent { return Recent{cache.NewExpiring()} }

type recentKey struct {
	cluster types.UID
	kind    reflect.Type
	object  client.ObjectKey
}

type answer struct {
	object   client.Object
	notFound error
}

// Once does a job, unless it has lately been done for that object of that cluster.
func (r Recent) Once(cluster types.UID, object client.Object, job func() error) error {
	key := recentKey{cluster, reflect.TypeOf(object), client.ObjectKeyFromObject(object)}
	if _, done := r.known.Get(key); done {
		return nil
	}
	err := job()
	if err == nil {
		r.known.Set(key, nil, recentFor)
	}
	return err
}

// Reader wraps a live reader of one cluster's objects, and repeats its answers for as long as they are recent.
func (r Recent) Reader(cluster types.UID, live client.Reader) client.Reader {
	return recentReader{live, r.known, cluster}
}

type recentReader struct {
	client.Reader

	known   *cache.Expiring
	cluster types.UID
}

func (r recentReader) Get(ctx context.Context, name client.ObjectKey, object client.Object, options ...client.GetOption) error {
	key := recentKey{r.cluster, reflect.TypeOf(object), name}
	stored, _ := r.known.Get(key)
	if earlier, known := stored.(answer); known {
		reflect.ValueOf(object).Elem().Set(reflect.ValueOf(earlier.object.DeepCopyObject()).Elem())
		return earlier.notFound
	}
	err := r.Reader.Get(ctx, name, object, options...)
	if client.IgnoreNotFound(err) == nil {
		kept, _ := object.DeepCopyObject().(client.Object)
		r.known.Set(key, answer{kept, err}, recentFor)
	}
	return err
}
