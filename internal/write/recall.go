package write

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// recallFor is longer than a healthy cache lags. After it, a stale read only costs a refused write.
const recallFor = 2 * time.Second

// Recalling returns a client whose Get shows its own patches before the cache does. Each step of a claim
// wakes the next at once, which would otherwise write to the version before, and be refused.
func Recalling(cached client.Client) client.Client {
	return recalling{Client: cached, patched: cache.NewExpiring()}
}

type recalling struct {
	client.Client

	patched *cache.Expiring
}

// identity includes the type, since a ByoMachine may be read as metadata or as unstructured too.
type identity struct {
	uid    types.UID
	goType reflect.Type
}

func identityOf(object client.Object) identity {
	return identity{object.GetUID(), reflect.TypeOf(object)}
}

func (c recalling) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	stored, _ := c.patched.Get(identityOf(object))
	if own, recalled := stored.(client.Object); recalled {
		if order, err := resourceversion.CompareResourceVersion(own.GetResourceVersion(), object.GetResourceVersion()); err == nil && order > 0 {
			reflect.ValueOf(object).Elem().Set(reflect.ValueOf(own.DeepCopyObject()).Elem())
		}
	}
	return nil
}

func (c recalling) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.recall(object, c.Client.Patch(ctx, object, patch, options...))
}

func (c recalling) Status() client.SubResourceWriter { return recallingStatus{c.Client.Status(), c} }

type recallingStatus struct {
	client.SubResourceWriter

	parent recalling
}

func (s recallingStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return s.parent.recall(object, s.SubResourceWriter.Patch(ctx, object, patch, options...))
}

func (c recalling) recall(object client.Object, outcome error) error {
	if outcome == nil {
		c.patched.Set(identityOf(object), object.DeepCopyObject(), recallFor)
	}
	return outcome
}
