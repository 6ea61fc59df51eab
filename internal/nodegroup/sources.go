package nodegroup

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/apis/nutanix"
	"github.com/fromzero-dev/fromzero/internal/capacity"
)

// Sources are the objects that a group refers to. Each is nil if the group names none or it was not found.
type Sources struct {
	Byo     *infrav1.ByoMachineTemplate
	Nutanix *nutanix.MachineTemplate
	Kubeadm *bootstrapv1.KubeadmConfigTemplate

	// Measure is capacity.OfHosts for the hosts of Byo's pool that meet the requirements. It is nil where
	// there is no cluster to ask.
	Measure func(required capacity.Node, configuration string) (capacity.Measurement, bool)
	// NeedingKubelet returns the hosts of that pool whose kubelet a rollout would not upgrade. It is nil with Measure.
	NeedingKubelet func(required capacity.Node) []*infrav1.ByoHost
}

// Requirements returns what the Node of a BYOH group must have, whichever host it is made from. That is only
// what people typed: figures that follow the pool hold for its hosts by construction, and would shut out
// a smaller host that has just come.
func Requirements(group *Group, sources Sources) capacity.Node {
	return capacity.ForHosts(capacity.Overlay(configured(group, sources), asTyped(group).group.Advertised()))
}

// TypedAnnotations returns the group's annotations without those that Fromzero wrote.
func (g *Group) TypedAnnotations() map[string]string {
	typed := asTyped(g).group.Annotations
	delete(typed, RenamedKey)
	return typed
}

// asTyped starts a correction of a view of the group that has only its user's annotations.
func asTyped(group *Group) *correction {
	c := newCorrection(group.withOwnAnnotations(), group)
	c.correctKeys()
	return c
}

// configurationOf names all that a group sets and that may change what a host's Node offers. The cluster is in it
// since its kubelet settings and device plugins count too, and labels since those plugins are steered by them.
func configurationOf(group *Group, sources Sources, typed capacity.NodeCapacity) string {
	spec, machine := group.Template.Spec, sources.Byo.Spec.Template.Spec
	parts := []string{group.Namespace, spec.ClusterName, string(machine.JoinMode), capacity.Hash(machine.InstallerRef), typed.Labels}
	if release, err := version.ParseGeneric(spec.Version); err == nil {
		parts = append(parts, fmt.Sprintf("%d.%d", release.Major(), release.Minor()))
	}
	if sources.Kubeadm != nil {
		parts = append(parts, capacity.Hash(sources.Kubeadm.Spec.Template.Spec))
	}
	return capacity.Hash(parts)
}

// NodeLabels returns those labels of the group's Machines that reach their Nodes.
func (g *Group) NodeLabels() map[string]string {
	if g.OnHosts() {
		return capacity.OwnLabels(g.Template.Labels)
	}
	return capacity.SyncedLabels(g.Template.Labels)
}

// configured returns what the group's templates say of its Node.
func configured(group *Group, sources Sources) capacity.NodeCapacity {
	var kubeadm, declared capacity.NodeCapacity
	if sources.Kubeadm != nil {
		kubeadm = capacity.OfKubeadm(sources.Kubeadm)
	}
	if sources.Byo != nil {
		declared = sources.Byo.Spec.Capacity
	}
	// A taint that is set only on initialization is there for something to remove.
	taints := capacity.MachineTaints(group.Template.Spec.Taints, clusterv1.MachineTaintPropagationAlways)
	machine := capacity.NodeCapacity{Labels: capacity.FormatLabels(group.NodeLabels()), Taints: capacity.FormatTaints(taints)}
	return capacity.Overlay(kubeadm, machine, declared)
}
