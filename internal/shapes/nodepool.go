package shapes

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// Facts are all that decides a ByoNodePool's groups.
type Facts struct {
	Pool *infrav1.ByoNodePool
	// Hosts are those that it selects. Barred would be among them, if their quotas listed its namespace.
	Hosts, Barred []*infrav1.ByoHost
	// Deployments are all those of its namespace.
	Deployments []clusterv1.MachineDeployment
	// Templates, MachineSets and Machines are those with its label.
	Templates   []infrav1.ByoMachineTemplate
	MachineSets []clusterv1.MachineSet
	Machines    []clusterv1.Machine
	// Replacements counts the hosts that a group's new Machines would get, once some hosts had been released.
	Replacements func(group Group, released []*infrav1.ByoHost) int32
	// WithMachines names the groups of which a Machine of the pool says that it is a member, be they there or not.
	WithMachines sets.Set[string]
	// ClusterVersion is empty while it is not known.
	ClusterVersion string
}

// A Decision is what a pool is to have.
type Decision struct {
	Groups []Group
	// Spent are the groups that have no hosts and no Machines. A barred one is not: a slip in somebody else's quota must
	// not cost its team what they have set on it.
	Spent   []*clusterv1.MachineDeployment
	LeftOut []LeftOut
	// Barred is true if a quota keeps the pool from some host that it selects.
	Barred bool
	// UnusedLabels says why, for each label of splitBy that does not split the hosts as it was meant to.
	UnusedLabels []string
	// Waiting is false, with a reason, if a shape cannot have its group yet. Otherwise it is zero.
	Waiting infrav1.Condition
}

// A Group is the objects of one shape, as they are to be.
type Group struct {
	Part

	// Stored is nil for a new group.
	Stored, Deployment *clusterv1.MachineDeployment
	Template           *infrav1.ByoMachineTemplate
	// Barred is true if a quota keeps it from some host of its shape.
	Barred bool
	// Held says why the group replaces no Machine, while it has some to replace.
	Held string
	// Obsolete are the Machines of a held rollout that wait for a host on the old terms.
	Obsolete []*clusterv1.Machine
}

// Requirements returns what the group's Nodes must have, whichever hosts they are made from.
func (g *Group) Requirements() capacity.Node {
	return nodegroup.Of(g.Deployment).Capacity(nodegroup.Sources{Sources: capacity.Sources{Byo: g.Template}}).Requirements()
}

func (g *Group) demand() placement.Demand {
	demand, _ := placement.NewDemand(g.Template.Spec.Template.Spec, g.Requirements()) // Validate has checked the selector.
	return demand.For(g.Deployment.Spec.Template.Spec)
}

// Decide works out the groups of a pool that Validate accepts. Hosts decide which groups there are and what each selects.
// Of a group with replicas, they decide only when a change that the pool asks for is rolled out.
func Decide(facts Facts) Decision {
	owned := Owned(facts)
	known := make([]Shape, len(owned))
	for i, group := range owned {
		known[i] = group.Shape
	}
	splits, unused := splitsOf(facts.Pool, facts.Hosts)
	parts, leftOut := Divide(facts.Hosts, splits, known)
	barredSplits, _ := splitsOf(facts.Pool, slices.Concat(facts.Hosts, facts.Barred))
	barred, _ := Divide(facts.Barred, barredSplits, known)
	d := Decision{LeftOut: leftOut, Barred: len(facts.Barred) > 0, UnusedLabels: unused}
	for i, group := range owned {
		group.Part, group.Barred = parts[i], len(barred[i].Hosts) > 0
		d.addStored(facts, group)
	}
	for _, part := range parts[len(owned):] {
		d.addNew(facts, part)
	}
	d.addMisfits()
	d.setLimits(facts.Pool)
	return d
}

func (d *Decision) addStored(facts Facts, group Group) {
	switch stored := group.Stored; {
	case !stored.DeletionTimestamp.IsZero():
		// Its shape gets a new group once it has gone.
	case len(group.Hosts) == 0 && !group.Barred && replicasOf(stored) == 0 && !facts.WithMachines.Has(stored.Name):
		d.Spent = append(d.Spent, stored)
	default:
		old := group.Template
		group.configure(facts)
		group.guardRollout(facts, old)
		d.Groups = append(d.Groups, group)
	}
}

func (d *Decision) addNew(facts Facts, part Part) {
	pool := facts.Pool
	name := part.Name(pool.Name, pool.Spec.SplitBy, func(name string) bool {
		return slices.ContainsFunc(facts.Deployments, func(other clusterv1.MachineDeployment) bool { return other.Name == name }) ||
			slices.ContainsFunc(d.Groups, func(other Group) bool { return other.Deployment.Name == name })
	})
	switch {
	case len(d.Groups) >= infrav1.MaxNodePoolGroups:
		for _, host := range part.Hosts {
			d.LeftOut = append(d.LeftOut, LeftOut{host, fmt.Sprintf("the pool has %d groups already", infrav1.MaxNodePoolGroups)})
		}
	case facts.WithMachines.Has(name):
		// A new group of that name would adopt the Machines, and scale them to its own zero.
		d.Waiting = infrav1.FalseCondition(infrav1.ReadyCondition, infrav1.WaitingForGroupReason,
			"MachineDeployment "+name+" is missing, and its Machines are not; restore it, or delete its MachineSets and Machines")
	case pool.Spec.Version == "" && facts.ClusterVersion == "":
		d.Waiting = infrav1.FalseCondition(infrav1.ReadyCondition, infrav1.WaitingForVersionReason,
			"a new group needs the version of Cluster "+pool.Spec.ClusterName+", which does not answer or is being upgraded; "+
				"wait, or set spec.version")
	default:
		group := Group{Part: part, Deployment: NewDeployment(pool.Namespace, name, pool.Spec.ClusterName)}
		// Left out, it would be one if our webhook missed the request.
		group.Deployment.Spec.Replicas = new(int32(0))
		group.configure(facts)
		d.Groups = append(d.Groups, group)
	}
}

// addMisfits leaves out the hosts that their group would never claim. One that only awaits a kubelet is still the group's.
func (d *Decision) addMisfits() {
	for _, group := range d.Groups {
		demand := group.demand()
		for _, host := range group.Hosts {
			if !demand.Fits(host) && !demand.NeedsKubelet(host) {
				d.LeftOut = append(d.LeftOut, LeftOut{host, "it " + demand.Misfit(host)})
			}
		}
	}
}

// configure gives the group all that its pool asks for.
func (g *Group) configure(facts Facts) {
	pool, deployment := facts.Pool, g.Deployment
	g.Template = templateOf(pool, g.Part, deployment.Name)
	g.Record(&deployment.ObjectMeta)
	Mark(pool, deployment)
	setAnnotations(deployment, pool.Spec.GroupAnnotations)

	machine := &deployment.Spec.Template
	machine.Labels = labels.Merge(machine.Labels, Members(pool))
	machine.Spec.InfrastructureRef = Reference(infrav1.ByoMachineTemplateKind, g.Template.Name)
	machine.Spec.Bootstrap.ConfigRef = bootstrapOf(pool)
	machine.Spec.Version = g.version(facts)
}

// givenKey lists the annotations that a group has from its pool.
const givenKey = "fromzero.cluster.x-k8s.io/from-node-pool"

// GivenAnnotations returns the keys, among a group's annotations, that its pool sets.
func GivenAnnotations(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[givenKey], func(r rune) bool { return r == ',' })
}

// setAnnotations removes only what the pool gave, since a group's own and the derived ones have the same keys.
func setAnnotations(group *clusterv1.MachineDeployment, given map[string]string) {
	for _, key := range GivenAnnotations(group.Annotations) {
		delete(group.Annotations, key)
	}
	delete(group.Annotations, givenKey)
	if len(given) > 0 {
		maps.Copy(group.Annotations, given)
		group.Annotations[givenKey] = strings.Join(slices.Sorted(maps.Keys(given)), ",")
	}
}

// setLimits lets each group have all that the pool has room for. The autoscaler grows one group in a loop.
func (d *Decision) setLimits(pool *infrav1.ByoNodePool) {
	for _, group := range d.Groups {
		limit := int32(NoLimit)
		switch {
		case len(group.Hosts) == 0:
			// Once a split is removed its selector still matches hosts, which are other groups' now.
			limit = replicasOf(group.Deployment)
		case pool.Spec.MaxSize != nil:
			limit = replicasOf(group.Deployment) + max(*pool.Spec.MaxSize-d.Replicas(), 0)
		}
		// A limit below a min that someone has given the group would be refused.
		least, _ := strconv.Atoi(group.Deployment.Annotations[nodegroup.MinSizeKey])
		group.Deployment.Annotations[nodegroup.LimitKey] = strconv.Itoa(max(int(limit), least))
	}
}

// Replicas is the sum over the groups.
func (d *Decision) Replicas() (sum int32) {
	for _, group := range d.Groups {
		sum += replicasOf(group.Deployment)
	}
	return sum
}

func replicasOf(group *clusterv1.MachineDeployment) int32 { return ptr.Deref(group.Spec.Replicas, 0) }
