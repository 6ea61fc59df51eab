package nodegroup

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
)

// A Membership is the label that Cluster API gives to the Machines of one group, and to no others in the namespace.
type Membership struct{ Namespace, Key, Value string }

// Membership returns that of the group's Machines.
func (g *Group) Membership() Membership {
	key := clusterv1.MachineDeploymentNameLabel
	switch g.Kind {
	case MachineSetKind:
		key = clusterv1.MachineSetNameLabel
	case MachinePoolKind:
		key = clusterv1.MachinePoolNameLabel
	}
	return Membership{g.Namespace, key, format.MustFormatValue(g.Name)}
}

// Memberships returns those of a Machine or a ByoMachine, with its MachineDeployment's first. Its MachineSet's follows,
// since a MachineSet becomes the group if it outlives its MachineDeployment.
func Memberships(machine metav1.Object) []Membership {
	var memberships []Membership
	for _, key := range []string{clusterv1.MachineDeploymentNameLabel, clusterv1.MachineSetNameLabel, clusterv1.MachinePoolNameLabel} {
		if value, ok := machine.GetLabels()[key]; ok {
			memberships = append(memberships, Membership{machine.GetNamespace(), key, value})
		}
	}
	return memberships
}
