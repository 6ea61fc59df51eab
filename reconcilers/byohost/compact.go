package byohost

import (
	"maps"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hostaccess"
)

// These are shared with cached objects, and so must never be written to.
var (
	managed         = map[string]string{infrav1.ManagedLabel: "true"}
	ownerAPIVersion = infrav1.GroupVersion.String()
)

// Compact makes an object that is about to be cached share memory where it repeats itself or its like. No
// value changes. A host, its Lease, its role and its binding are most of what a large fleet's manager holds.
func Compact(object client.Object) {
	switch o := object.(type) {
	case *infrav1.ByoHost:
		if maps.EqualFunc(o.Spec.Capacity, o.Status.Capacity, func(a, b resource.Quantity) bool { return a.String() == b.String() }) {
			o.Spec.Capacity = o.Status.Capacity
		}
		o.Status.Conditions = slices.Clone(o.Status.Conditions) // The decoder leaves room for more.
	case *coordinationv1.Lease:
		compactMeta(&o.ObjectMeta)
	case *rbacv1.RoleBinding:
		compactMeta(&o.ObjectMeta)
	case *rbacv1.Role:
		compactMeta(&o.ObjectMeta)
		lease := strings.TrimPrefix(o.Name, infrav1.HostUserPrefix)
		for _, rules := range [][]rbacv1.PolicyRule{hostaccess.Rules(lease), hostaccess.ShardRules(lease)} {
			if equality.Semantic.DeepEqual(o.Rules, rules) {
				o.Rules = rules
			}
		}
	}
}

func compactMeta(meta *metav1.ObjectMeta) {
	if maps.Equal(meta.Labels, managed) {
		meta.Labels = managed
	}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil && owner.APIVersion == ownerAPIVersion {
		owner.APIVersion = ownerAPIVersion
	}
}
