package doctor

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// Pool sums a group up.
type Pool struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	// Bounds is nil for a group that is not autoscaled, or whose bounds are not valid.
	Bounds        *nodegroup.Bounds `json:"bounds,omitempty"`
	InvalidBounds bool              `json:"invalidBounds,omitempty"`
	// KeptMax is the max that the autoscaler reads, where Fromzero keeps that. Bounds then has the limit.
	KeptMax  *int32 `json:"keptMax,omitempty"`
	Replicas int32  `json:"replicas"`
	// Node is the size that is advertised to the autoscaler.
	Node corev1.ResourceList `json:"node"`
	// Origins say where each of those figures came from.
	Origins Origins `json:"origins,omitempty"`
	// Hosts is nil for a group that is not on hosts.
	Hosts *infrav1.HostCounts `json:"hosts,omitempty"`
	// Interruptible and Topology are its template's.
	Interruptible bool                 `json:"interruptible,omitempty"`
	Topology      infrav1.HostTopology `json:"topology,omitzero"`
}

// Origins has an item for each of a node's resources.
type Origins map[corev1.ResourceName]capacity.Origin

func originsOf(group *survey.Group) Origins {
	if group.Sources.Byo != nil && group.Pool == nil {
		// A tenant cannot list the shared hosts, so where the manager's figures came from is not known.
		return nil
	}
	origins, description := Origins{}, group.Capacity(group.Sources).Describe()
	for name := range group.Node().Resources {
		origins[name] = description.OriginOf(name)
	}
	return origins
}

// String gives the most common origin, and then the figures that have another, as in "nodes (memory: annotation)".
func (o Origins) String() string {
	names, counts := slices.Sorted(maps.Keys(o)), map[capacity.Origin]int{}
	var usual capacity.Origin
	for _, name := range names {
		counts[o[name]]++
		if counts[o[name]] > counts[usual] {
			usual = o[name]
		}
	}
	var others []string
	for _, name := range names {
		if o[name] != usual {
			others = append(others, string(name)+": "+string(o[name]))
		}
	}
	if len(others) == 0 {
		return string(usual)
	}
	return string(usual) + " (" + strings.Join(others, ", ") + ")"
}

// Pools sums up each group of a survey.
func Pools(s *survey.Survey) []Pool {
	pools := make([]Pool, 0, len(s.Groups))
	for _, group := range s.Groups {
		pools = append(pools, poolOf(group))
	}
	return pools
}

func poolOf(group *survey.Group) Pool {
	bounds, valid := nodegroup.ParseBounds(group.Annotations)
	pool := Pool{
		Kind: group.Kind, Namespace: group.Namespace, Name: group.Name, Cluster: group.Cluster().Name,
		InvalidBounds: !valid, Replicas: group.Size(), Node: group.Node().Resources, Origins: originsOf(group), Hosts: group.HostCounts(),
	}
	if group.Autoscaled() || valid && group.OfNodePool() {
		pool.Bounds = &bounds
		if group.HasLimit() {
			pool.KeptMax = new(group.CurrentMax())
		}
	}
	if template := group.Sources.Byo; template != nil {
		pool.Interruptible, pool.Topology = template.Spec.Template.Spec.Interruptible, template.Spec.Template.Spec.Topology
	}
	return pool
}
