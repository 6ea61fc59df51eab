// Package template works out the Node that a pool's next machine would be.
package template

import (
	"fmt"
	"maps"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
)

// Labels that VCloud puts on its Nodes.
const (
	MachineIDLabel    = "k8s.io.infra.vnetwork.io/machine-id"
	InstanceTypeLabel = "k8s.io.infra.vnetwork.io/instance-type"
	ZoneLabel         = "k8s.io.infra.vnetwork.io/zone"
)

// The API reports none of these. They are what VCloud's own client assumes.
const (
	defaultPods              = "110"
	defaultDisk              = "100Gi"
	allocatableCPUPercent    = 90
	allocatableMemoryPercent = 85
)

var instanceType = regexp.MustCompile(`^[[:alnum:]]+-[[:alnum:]]+-([1-9]\d{0,3})-([1-9]\d{0,4})$`)

// Node returns the template of a pool, or an error if its size is not known.
func Node(pool api.Pool, overrides Overrides) (*corev1.Node, error) {
	override := overrides.of(pool)
	capacity := corev1.ResourceList{
		corev1.ResourcePods:             resource.MustParse(defaultPods),
		corev1.ResourceEphemeralStorage: resource.MustParse(defaultDisk),
	}
	if size := instanceType.FindStringSubmatch(pool.InstanceType); size != nil {
		capacity[corev1.ResourceCPU] = resource.MustParse(size[1])
		capacity[corev1.ResourceMemory] = resource.MustParse(size[2] + "Gi")
	}
	maps.Copy(capacity, override.capacity)
	if capacity.Cpu().IsZero() || capacity.Memory().IsZero() {
		return nil, fmt.Errorf("instance type %q is not FAMILY-CLASS-CPUS-GIB: give the size with --pool-capacity=%s:cpu=N,memory=NGi",
			pool.InstanceType, pool.ID)
	}

	// The autoscaler renames the Node, and sets its hostname label, for each copy that it simulates.
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "template-" + pool.ID, Labels: labels(pool)},
		Spec:       corev1.NodeSpec{Taints: override.taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatable(capacity),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	maps.Copy(node.Labels, override.labels)
	return node, nil
}

// labels are only those known to be on the real Node: a pod that needs any other would
// get a machine that it cannot use.
func labels(pool api.Pool) map[string]string {
	labels := map[string]string{
		corev1.LabelOSStable:   "linux",
		corev1.LabelArchStable: "amd64",
		InstanceTypeLabel:      pool.InstanceType,
		ZoneLabel:              pool.Zone,
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}

func allocatable(capacity corev1.ResourceList) corev1.ResourceList {
	list := capacity.DeepCopy()
	list[corev1.ResourceCPU] = *resource.NewMilliQuantity(capacity.Cpu().MilliValue()*allocatableCPUPercent/100, resource.DecimalSI)
	list[corev1.ResourceMemory] = *resource.NewQuantity(capacity.Memory().Value()*allocatableMemoryPercent/100, resource.BinarySI)
	return list
}
