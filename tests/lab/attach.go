package lab

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// AttachOptions describes a running cluster to Cluster API.
type AttachOptions struct {
	// Namespace, which must exist, and Name are the Cluster's.
	Namespace, Name string
	// Workload is the cluster itself. The default is the management cluster.
	Workload *Cluster
	// ControlPlane gives the Cluster a ByoControlPlane. Otherwise it has no controlPlaneRef.
	ControlPlane bool
}

// Attach creates a Cluster with its ByoCluster and kubeconfig Secret, and waits for Cluster API to connect.
func (l *Lab) Attach(ctx context.Context, opts AttachOptions) error {
	workload := cmp.Or(opts.Workload, l.Cluster)
	meta := metav1.ObjectMeta{Namespace: opts.Namespace, Name: opts.Name}
	reference := func(kind string) clusterv1.ContractVersionedObjectReference {
		return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: opts.Name}
	}

	cluster := &clusterv1.Cluster{ObjectMeta: meta, Spec: clusterv1.ClusterSpec{InfrastructureRef: reference(infrav1.ByoClusterKind)}}
	objects := []client.Object{&infrav1.ByoCluster{ObjectMeta: meta, Spec: infrav1.ByoClusterSpec{
		ControlPlaneEndpoint: infrav1.APIEndpoint{Host: workload.endpoint.Addr().String(), Port: int32(workload.endpoint.Port())},
	}}}
	if opts.ControlPlane {
		cluster.Spec.ControlPlaneRef = reference(infrav1.ByoControlPlaneKind)
		objects = append(objects, &infrav1.ByoControlPlane{ObjectMeta: meta})
	}

	// Cluster API retries what it finds missing only after 30 s, so the Cluster comes last.
	key := client.ObjectKeyFromObject(cluster)
	if err := l.CreateKubeconfigSecret(ctx, key, workload); err != nil {
		return err
	}
	for _, object := range append(objects, cluster) {
		if err := l.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %T %s: %w", object, key, err)
		}
	}
	return l.AwaitConnected(ctx, key)
}

// CreateKubeconfigSecret gives Cluster API access to workload, for a Cluster that is about to be created.
func (l *Lab) CreateKubeconfigSecret(ctx context.Context, cluster client.ObjectKey, workload *Cluster) error {
	secret := kubeconfig.GenerateSecretWithOwner(cluster, workload.Kubeconfig, metav1.OwnerReference{})
	secret.OwnerReferences = nil // Its owner does not exist yet.
	if err := l.Client.Create(ctx, secret); err != nil {
		return fmt.Errorf("creating the kubeconfig Secret of %s: %w", cluster, err)
	}
	return nil
}

// AwaitConnected waits until Cluster API reaches the Cluster and, if it has a control plane, finds that initialized.
func (l *Lab) AwaitConnected(ctx context.Context, key client.ObjectKey) error {
	cluster := &clusterv1.Cluster{}
	var unmet string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		if err := l.Client.Get(ctx, key, cluster); err != nil {
			return false, err
		}
		needed := []string{clusterv1.ClusterInfrastructureReadyCondition, clusterv1.ClusterRemoteConnectionProbeCondition}
		if cluster.Spec.ControlPlaneRef.IsDefined() {
			needed = append(needed, clusterv1.ClusterControlPlaneInitializedCondition)
		}
		for _, condition := range needed {
			if !conditions.IsTrue(cluster, condition) {
				unmet = fmt.Sprintf("%s: %q", condition, conditions.GetMessage(cluster, condition))
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for Cluster API to connect to %s (%s): %w", key, unmet, err)
	}
	return nil
}
