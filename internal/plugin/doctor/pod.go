package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// expendableBelow is the autoscaler's default --expendable-pods-priority-cutoff.
const expendableBelow = -10

// kubeProxyCPU is what the autoscaler sets aside on each template node.
var kubeProxyCPU = resource.MustParse("100m")

func checkPod(e checker) []Finding {
	pod := e.PendingPod
	if pod == nil {
		return nil
	}
	it := e.workload(e.PodCluster).object("Pod", pod)
	switch {
	case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending:
		return []Finding{
			it.finding(Waiting, "PodStarting", "it has its node, "+pod.Spec.NodeName+", and is starting there", it.kubectl("describe")),
		}
	case pod.Spec.NodeName != "":
		return nil
	case len(pod.Spec.SchedulingGates) > 0:
		return []Finding{it.problem("PodGated",
			fmt.Sprintf("scheduling gate %q hides it from the scheduler and the autoscaler; "+
				"it is for whatever set the gate, such as a job queue, to lift it", pod.Spec.SchedulingGates[0].Name),
			it.kubectl("describe"))}
	case scheduling.PodPriority(pod) < e.priorityCutoff():
		return []Finding{it.problem("PodExpendable",
			fmt.Sprintf("the autoscaler adds no node for a priority below %d; give it another priorityClassName", e.priorityCutoff()),
			it.cluster.kubectl("get", "priorityclasses"))}
	}
	return e.checkFit(it, pod)
}

func (e checker) priorityCutoff() int32 {
	for _, a := range e.PodCluster.Autoscalers {
		if cutoff, err := strconv.ParseInt(a.Flag("expendable-pods-priority-cutoff"), 10, 32); err == nil {
			return int32(cutoff)
		}
	}
	return expendableBelow
}

// checkFit reports the first group that can give the pod a node, or else why each group cannot.
func (e checker) checkFit(it subject, pod *corev1.Pod) []Finding {
	var misfits, blocked []Finding
	for _, group := range e.Groups {
		offer := withRoom(group)
		if !offer.Autoscaled() || !e.ClusterOf(group).HasPod {
			continue
		}
		if found := e.misfits(pod, offer); len(found) > 0 {
			misfits = append(misfits, found...)
		} else if found := e.obstacles(group); len(found) > 0 {
			blocked = append(blocked, found...)
		} else {
			return []Finding{it.finding(Waiting, "PodFits", "it fits a new node of "+group.ID()+
				", volumes, DaemonSets and other pods' affinity aside; its events have the autoscaler's own word", it.kubectl("describe"))}
		}
	}
	switch {
	case len(blocked) > 0:
		return blocked
	case len(misfits) > 0:
		return misfits
	}
	return []Finding{
		it.problem("NoGroupForPod", "no group here is both autoscaled and in its cluster",
			e.management().kubectl("fromzero", "pools", "-A")),
	}
}

// advertisedNode is the autoscaler's template node for a group at zero.
func (e checker) advertisedNode(group *survey.Group) *corev1.Node {
	advertised := group.Node()
	platform := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	advertised.Taints = slices.DeleteFunc(advertised.Taints, func(taint corev1.Taint) bool { return e.ignoredByAutoscaler(group, taint) })
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(platform, advertised.Labels)},
		Spec:       corev1.NodeSpec{Taints: advertised.Taints},
		Status:     corev1.NodeStatus{Allocatable: advertised.Resources},
	}
}

func (e checker) misfits(pod *corev1.Pod, group *survey.Group) []Finding {
	it, node := e.group(group), e.advertisedNode(group)
	var findings []Finding
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		findings = append(findings, e.selectorMismatch(pod, group, node))
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	taint, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, repels, true)
	if repelled {
		podSubject := e.workload(e.PodCluster).object("Pod", pod)
		toleration := fmt.Sprintf(`[{"op":"add","path":"/spec/tolerations/-","value":{"key":%q,"operator":"Exists","effect":%q}}]`,
			taint.Key, taint.Effect)
		findings = append(findings, podSubject.problem("TaintNotTolerated",
			fmt.Sprintf("it does not tolerate %s, which a new node of %s has; add the toleration to its template too",
				taint.ToString(), it),
			podSubject.kubectl("patch", "--type=json", "-p", toleration)))
	}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		asked, offered := requests[name], node.Status.Allocatable[name].DeepCopy()
		if name == corev1.ResourceCPU && !offered.IsZero() {
			offered.Sub(kubeProxyCPU)
		}
		if asked.Cmp(offered) > 0 {
			findings = append(findings, it.problem("NodeTooSmall",
				fmt.Sprintf("pod %s asks for %s of %s, and a new node has %s for it; lower the request, or correct the group's capacity",
					pod.Name, &asked, name, &offered),
				e.resizeCommand(group, name, asked)))
		}
	}
	return findings
}

// resizeCommand returns the command that splits the group's pool, if some of its hosts have the amount.
func (e checker) resizeCommand(group *survey.Group, name corev1.ResourceName, asked resource.Quantity) string {
	enough := func(host *infrav1.ByoHost) bool { return asked.Cmp(host.Resources()[name]) <= 0 }
	if hosts := fitting(group); slices.ContainsFunc(hosts, enough) && !all(hosts, enough) {
		return e.splitPool(group)
	}
	return e.group(group).plugin("pools")
}

func (e checker) selectorMismatch(pod *corev1.Pod, group *survey.Group, node *corev1.Node) Finding {
	it := e.group(group)
	message := fmt.Sprintf("the nodeSelector or node affinity of pod %s does not match a new node's labels, %s", pod.Name,
		capacity.FormatLabels(node.Labels))
	// Only a label that the group says nothing of can be added without making another advertised label false.
	wanted := maps.Clone(pod.Spec.NodeSelector)
	maps.DeleteFunc(wanted, func(key, value string) bool { return capacity.HasLabel(node.Labels, key, value) })
	advertised := func(key string) bool { _, ok := node.Labels[key]; return ok }
	switch {
	case wanted[infrav1.HostLabel] != "":
		return it.problem("LabelNotPromised", message+"; a group advertises a host's name only if its pool is that one host",
			it.plugin("pools"))
	case group.Pool != nil && len(wanted) > 0:
		return e.selectorMismatchOnHosts(group, wanted, message)
	case len(wanted) == 0 || group.OnHosts() || slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), advertised):
		return it.problem("LabelNotPromised", message, it.kubectl("edit"))
	}
	maps.Copy(wanted, group.Node().Labels)
	return it.problem("LabelNotPromised", message+"; if its Nodes do get the label, tell the autoscaler",
		e.annotate(group, nodegroup.LabelsKey, capacity.FormatLabels(wanted)))
}

// selectorMismatchOnHosts offers a label only for hosts that have it, since their Nodes are given whatever is advertised.
func (e checker) selectorMismatchOnHosts(group *survey.Group, wanted map[string]string, message string) Finding {
	it, hosts, text := e.group(group), fitting(group), capacity.FormatLabels(wanted)
	labelled := func(host *infrav1.ByoHost) bool {
		return includes(labels.Merge(host.Labels, capacity.HostLabels(host)), wanted)
	}
	switch {
	case !slices.ContainsFunc(hosts, labelled):
		return it.problem("LabelNotPromised", message+"; none of its hosts is "+text,
			it.cluster.kubectl("get", "byohosts", "-n", namespaceOfHosts(group), "--show-labels"))
	case !all(hosts, labelled):
		return it.problem("LabelNotPromised", message+"; only some of its hosts are "+text,
			it.plugin("pools", "plan", group.Name, "--by", strings.Join(slices.Sorted(maps.Keys(wanted)), ",")))
	case group.UserAnnotations()[nodegroup.LabelsKey] != "":
		return it.problem("LabelNotPromised", message+"; its hosts are "+text+", which its own annotation leaves out",
			e.annotate(group, nodegroup.LabelsKey, capacity.TidyList(group.UserAnnotations()[nodegroup.LabelsKey]+","+text)))
	}
	// With the label in the selector too, it stays true of hosts that enrol later.
	template := group.Sources.Byo
	terms, _ := json.Marshal(wanted)
	patch := fmt.Sprintf(`{"spec":{"capacity":{"labels":%q},"template":{"spec":{"selector":{"matchLabels":%s}}}}}`,
		capacity.FormatLabels(labels.Merge(capacity.Parse(template.Spec.Capacity).Labels, wanted)), terms)
	return it.problem("LabelNotPromised", message+"; its hosts are "+text+", so their Nodes can be too",
		e.management().object(infrav1.ByoMachineTemplateKind, template).kubectl("patch", "--type=merge", "-p", patch))
}

// namespaceOfHosts is not the group's own if its hosts are shared.
func namespaceOfHosts(group *survey.Group) string {
	if len(group.Pool.Hosts) > 0 {
		return group.Pool.Hosts[0].Namespace
	}
	return group.Namespace
}

// obstacles says why a group that would suit the pod cannot bring it a node.
func (e checker) obstacles(group *survey.Group) []Finding {
	it := e.group(group)
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	var withNode int32
	for _, m := range e.Machines {
		if m.Group == group && m.Node != nil && m.DeletionTimestamp.IsZero() {
			withNode++
		}
	}
	switch {
	case withNode < group.Size():
		// A node is on its way, and the check of its Machine says how far it has come.
	case group.Size() >= bounds.Max && group.OfNodePool() && !hasNoHost(group):
		// A ByoNodePool also holds a group that has lost its hosts at its size, and no higher maxSize would help that one.
		pool := e.nodePoolOf(group)
		message := "the pod would fit, but " + pool.String() + " has reached its spec.maxSize"
		return []Finding{it.problem("AtMaxSize", message, pool.kubectl("edit"))}
	case group.Size() >= bounds.Max && !group.OfNodePool():
		return []Finding{it.problem("AtMaxSize", fmt.Sprintf("the pod would fit, but the group is at its max of %d", bounds.Max),
			e.annotate(group, nodegroup.MaxKeyIn(group.Annotations), strconv.Itoa(int(group.Size()+1))))}
	case usedUp(group):
		message := "the pod would fit"
		if group.Sources.Byo.Spec.Template.Spec.Interruptible {
			message += " this interruptible group, which takes no host from another Machine"
		}
		message += ", but "
		if group.HasLimit() {
			message += fmt.Sprintf("the max is kept at %d of its limit of %d, since ", group.CurrentMax(), bounds.Max)
		}
		return []Finding{it.problem("NoFreeHost", message+"there are "+e.whyNoHost(group), e.findHostFor(group)...)}
	}
	return nil
}

// usedUp reports whether a group on hosts can get no more of them.
func usedUp(group *survey.Group) bool {
	// Only these two count the hosts that are being released.
	if group.Obtainable != nil {
		return *group.Obtainable <= group.Size()
	}
	if group.HasLimit() && group.CurrentMax() > group.Size() {
		return false
	}
	counts := group.HostCounts()
	return counts != nil && counts.Free+counts.Reclaimable == 0
}
