package scene

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

// A Group is a MachineDeployment and its templates, as in examples/gpu-pool.yaml, for those who need many.
type Group struct {
	Deployment *clusterv1.MachineDeployment
	Template   *infrav1.ByoMachineTemplate
	Bootstrap  *infrav1.BootstrapKubeconfigTemplate
}

// NewGroup describes a group, at zero, over the hosts with these labels.
func (s *Scene) NewGroup(name string, hostLabels map[string]string) Group {
	reference := func(kind string) clusterv1.ContractVersionedObjectReference {
		return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
	}
	g := Group{
		Deployment: &clusterv1.MachineDeployment{ObjectMeta: s.Meta(name)},
		Template:   &infrav1.ByoMachineTemplate{ObjectMeta: s.Meta(name)},
		Bootstrap:  &infrav1.BootstrapKubeconfigTemplate{ObjectMeta: s.Meta(name)},
	}
	g.Template.Spec.Template.Spec = infrav1.ByoMachineConfig{JoinMode: infrav1.JoinModeTLSBootstrap, Selector: &metav1.LabelSelector{MatchLabels: hostLabels}}
	g.Deployment.Annotations = map[string]string{nodegroup.MinSizeKey: "0", nodegroup.MaxSizeKey: "1000"}
	g.Deployment.Spec = clusterv1.MachineDeploymentSpec{ClusterName: ClusterName, Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
		ClusterName:       ClusterName,
		Version:           "v1.34.3",
		Bootstrap:         clusterv1.Bootstrap{ConfigRef: reference("BootstrapKubeconfigTemplate")},
		InfrastructureRef: reference(infrav1.ByoMachineTemplateKind),
	}}}
	return g
}

// Create creates copies of the objects, so that the originals can be created again.
func (g Group) Create(ctx context.Context, c client.Client) error {
	for _, object := range []client.Object{g.Template.DeepCopy(), g.Bootstrap.DeepCopy(), g.Deployment.DeepCopy()} {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
