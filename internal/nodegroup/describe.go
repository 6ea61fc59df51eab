package nodegroup

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
)

// A Description is what a group's next Node will offer, and how that is known.
type Description struct {
	// Annotated is what the group's user wrote on it, and Configured what its templates say.
	Annotated, Configured capacity.NodeCapacity
	// Derived is all but the annotations: what the VM or the pool offers, under Configured.
	Derived capacity.NodeCapacity

	// Configuration and Measurement are set only for a group on hosts.
	Configuration string
	Measurement   capacity.Measurement

	// statedReserve is what the group's own annotation keeps from pods.
	statedReserve corev1.ResourceList
}

// Describe works out a group's capacity as Correct does, and changes nothing.
func Describe(group *Group, sources Sources) Description { return asTyped(group).describe(sources) }

// Node returns the figures from every source.
func (d Description) Node() capacity.Node {
	return capacity.Read(capacity.Overlay(d.Derived, d.Annotated))
}

// Typed returns the figures that people wrote.
func (d Description) Typed() capacity.NodeCapacity {
	return capacity.Overlay(d.Configured, d.Annotated)
}

// Origin says where a figure came from.
type Origin string

// The origins, strongest first.
const (
	FromAnnotation Origin = "annotation"
	FromTemplate   Origin = "template"
	FromNodes      Origin = "nodes"
	FromHardware   Origin = "estimate"
)

// OriginOf returns where the amount of one of the Node's resources came from.
func (d Description) OriginOf(name corev1.ResourceName) Origin {
	all := capacity.Overlay(d.Derived, d.Annotated)
	gives := func(layer capacity.NodeCapacity) bool {
		layer.GPUType, layer.DRADriver = all.GPUType, all.DRADriver
		_, given := capacity.Read(layer).Resources[name]
		return given
	}
	_, learned := d.Measurement.Learned[name]
	_, learnedDevice := d.Measurement.LearnedDevices[name]
	_, reserved := d.statedReserve[name]
	switch {
	case gives(d.Annotated):
		return FromAnnotation
	case gives(d.Configured) || d.Configuration == "":
		return FromTemplate
	case learned && !reserved || learnedDevice:
		return FromNodes
	}
	return FromHardware
}

// describe needs a group that has only its user's annotations.
func (c *correction) describe(sources Sources) Description {
	d := Description{Annotated: c.group.Advertised(), Configured: configured(c.group, sources)}
	d.statedReserve, _ = capacity.ParseReserve(c.group.Annotations[ReserveKey])
	var kubelet capacity.Kubelet
	if sources.Kubeadm != nil {
		kubelet = capacity.KubeletOf(sources.Kubeadm)
	}
	var measured capacity.NodeCapacity
	switch {
	case sources.Nutanix != nil:
		measured = capacity.OfNutanix(sources.Nutanix)
		measured = c.takeReserve(measured, kubelet.ReserveOnVM(measured), d.statedReserve)
	case sources.Byo != nil:
		d.Configuration = configurationOf(c.group, sources, d.Typed())
		d.Measurement = c.measurePool(sources, capacity.ForHosts(d.Typed()), d.Configuration)
		// A Node has already taken kubelet's reserve from what it offers. A stated one stands in place of both.
		m := d.Measurement
		m.Estimate, m.Learned = c.takeReserve(m.Estimate, kubelet.ReserveOnHosts(m.Estimate), d.statedReserve), maps.Clone(m.Learned)
		for name := range d.statedReserve {
			delete(m.Learned, name)
		}
		measured = c.withAcceleratorLabel(m.Figures(d.Typed()), d.Typed())
		c.adviseOnPool(d)
	}
	d.Derived = capacity.Overlay(measured, d.Configured)
	switch {
	case d.Annotated.DRADriver != "":
		// The GPUs are claimed as devices. With a type they would be offered as a resource as well.
		d.Derived.GPUType = ""
	case d.Annotated.GPUType != "":
		d.Derived.DRADriver = ""
	}
	if count, _ := capacity.ParseCount(d.Derived.GPUCount); count == 0 {
		d.Derived.GPUCount = ""
	}
	return d
}

func (c *correction) takeReserve(measured capacity.NodeCapacity, kubelets, stated corev1.ResourceList) capacity.NodeCapacity {
	// Groups that have the annotation often repeat kubelet's settings in it, so it replaces them.
	maps.Copy(kubelets, stated)
	measured, exhausted := capacity.Less(measured, kubelets)
	for _, name := range exhausted {
		key := bootstrapPath
		if _, isStated := stated[name]; isStated {
			key = ReserveKey
		}
		c.findings.add(ReserveTooLarge, Warning, key, "would leave no "+string(name)+" for pods, so none is taken; reserve less")
	}
	return measured
}

func (c *correction) measurePool(sources Sources, required capacity.Node, configuration string) capacity.Measurement {
	if sources.Measure != nil {
		if m, ok := sources.Measure(required, configuration); ok {
			if capacity.Read(m.Estimate).Labels[corev1.LabelArchStable] == "" {
				c.findings.add(MixedArchitectures, Warning, infrastructureRefPath,
					"the pool's hosts have no one architecture, so the autoscaler will guess; select one with "+infrav1.ArchLabel)
			}
			return m
		}
		c.findings.add(EmptyPool, Warning, infrastructureRefPath,
			"no host of ByoMachineTemplate "+quote(sources.Byo.Name)+" fits this group; any figures last known are kept")
	}
	// Whatever host comes will run Linux.
	return capacity.Measurement{Estimate: capacity.Overlay(capacity.NodeCapacity{Labels: corev1.LabelOSStable + "=linux"}, sources.Byo.Status.HostCapacity)}
}

// withAcceleratorLabel gives the label only where the autoscaler will see the Node offer GPUs. It takes any other
// Node with it as unready for ever, and from 1.35 one that is in no group of its own fails every scale-up.
func (c *correction) withAcceleratorLabel(measured, typed capacity.NodeCapacity) capacity.NodeCapacity {
	node, labels := capacity.ForHosts(capacity.Overlay(measured, typed)), capacity.Read(measured).Labels
	if vendor := accelerator.Recognised(node.Resources, c.group.Template.Spec.Version); vendor != nil && c.group.Autoscaled() {
		labels[infrav1.AcceleratorLabel] = cmp.Or(labels[infrav1.AcceleratorLabel], vendor.Name)
	} else {
		delete(labels, infrav1.AcceleratorLabel)
	}
	measured.Labels = capacity.FormatLabels(labels)
	return measured
}

func (c *correction) adviseOnPool(d Description) {
	m := d.Measurement
	var unused []string
	add := func(surplus, total int64, unit string) {
		if surplus > 0 {
			unused = append(unused, fmt.Sprintf("%d of their %d%s", surplus, total, unit))
		}
	}
	add(m.Surplus.GPUs, m.Total.GPUs, " GPUs")
	add(m.Surplus.CPUs, m.Total.CPUs, " CPUs")
	add(m.Surplus.Memory>>30, m.Total.Memory>>30, "Gi of memory")
	if m.MixedModels {
		unused = append(unused, "a model of GPU")
	}
	if len(unused) > 0 {
		c.findings.add(MixedShapes, Warning, infrastructureRefPath, fmt.Sprintf(
			"the pool's hosts differ and the autoscaler is told only what all have, so no pod wakes it for %s; split it with kubectl fromzero pools plan %s",
			strings.Join(unused, ", "), c.group.Name))
	}
	if typed := d.Typed(); m.CardsUnused && typed.GPUCount == "" && typed.GPUType == "" && typed.DRADriver == "" {
		c.findings.add(CardsUnused, Warning, infrastructureRefPath,
			`the pool's hosts have cards that none of their Nodes offered, so no GPU pod wakes it; once a device plugin runs there, set spec.capacity.gpuType in its template, or set gpuCount to "0" if that is meant`)
	}
}
