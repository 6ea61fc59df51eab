package byohost

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// The manager must itself hold each right that it grants.
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byohosts/finalizers,verbs=update

// These are shared with cached objects, and so must never be written to.
var (
	managed = map[string]string{infrav1.ManagedLabel: "true"}

	ownHost   = rule(infrav1.GroupVersion.Group, "byohosts", "get", "list", "watch")
	ownStatus = rule(infrav1.GroupVersion.Group, "byohosts/status", "patch")
	ownLease  = rule(coordinationv1.GroupName, "leases", "patch")
	ownSecret = rule("", "secrets", "get")
)

func rule(group, resource string, verbs ...string) func(names []string) rbacv1.PolicyRule {
	groups, resources := []string{group}, []string{resource}
	return func(names []string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: groups, Resources: resources, ResourceNames: names, Verbs: verbs}
	}
}

// hostRules are all that a host may do. It cannot write its own spec or labels, so it can neither claim
// itself nor move to another pool.
func hostRules(name string) []rbacv1.PolicyRule {
	itself := []string{name}
	return []rbacv1.PolicyRule{ownHost(itself), ownStatus(itself), ownLease(itself), ownSecret([]string{infrav1.JoinSecretName(name)})}
}

// grantAccess gives an enrolled host its Lease and its role. Both go when the host does.
func (r *reconciler) grantAccess(ctx context.Context, host *infrav1.ByoHost, lease *coordinationv1.Lease) error {
	if host.Spec.EnrolmentID == "" {
		return nil
	}
	if lease != nil && !isLeaseOf(host, lease) {
		return fmt.Errorf("a Lease named %s belongs to something else; if it stays, give the host another name", lease.Name)
	}
	lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: host.Name}}
	if err := r.ensure(ctx, host, lease, func() {}); err != nil {
		return err
	}
	name := metav1.ObjectMeta{Namespace: host.Namespace, Name: infrav1.HostUserPrefix + host.Name}
	role := &rbacv1.Role{ObjectMeta: name}
	if err := r.ensure(ctx, host, role, func() { role.Rules = (&rbacv1.Role{Rules: hostRules(host.Name)}).DeepCopy().Rules }); err != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{ObjectMeta: name}
	return r.ensure(ctx, host, binding, func() {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name}
		binding.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: infrav1.EnrolmentGroup(host.Spec.EnrolmentID)}}
	})
}

// isLeaseOf keeps an enrolled host from inheriting the heartbeat of an earlier host of its name, and from
// being given the Lease of some controller's leader election.
func isLeaseOf(host *infrav1.ByoHost, lease *coordinationv1.Lease) bool {
	if lease == nil {
		return false
	}
	restored := lease.Labels[infrav1.ManagedLabel] != "" && metav1.GetControllerOfNoCopy(lease) == nil
	return host.Spec.EnrolmentID == "" || metav1.IsControlledBy(lease, host) || restored
}

func (r *reconciler) ensure(ctx context.Context, host *infrav1.ByoHost, object client.Object, fill func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, object, func() error {
		fill()
		object.SetLabels(labels.Merge(object.GetLabels(), managed))
		return controllerutil.SetControllerReference(host, object, r.client.Scheme())
	})
	if err != nil {
		return fmt.Errorf("granting the host its access through %s: %w", object.GetName(), err)
	}
	return nil
}
