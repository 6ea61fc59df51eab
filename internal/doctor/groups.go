package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fromzero-dev/fromzero/internal/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

const unpause = `{"spec":{"paused":false}}`

func checkClusters(e exam) []Finding {
	var findings []Finding
	for _, cluster := range e.Clusters {
		it := e.management().named("Cluster", cluster.Namespace, cluster.Name)
		if cluster.Missing {
			findings = append(findings, it.problem("ClusterMissing", "groups name it in spec.clusterName, and it does not exist",
				it.cluster.kubectl("get", "clusters.cluster.x-k8s.io", "-n", it.namespace)))
		}
		if cluster.Object == nil {
			continue
		}
		if ptr.Deref(cluster.Object.Spec.Paused, false) {
			findings = append(findings, it.problem("Paused", "no Machine is made or removed while it is paused", it.kubectl("patch", "--type=merge", "-p", unpause)))
		}
		probe := meta.FindStatusCondition(cluster.Object.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
		if probe != nil && probe.Status == metav1.ConditionFalse {
			secret := e.management().named("Secret", it.namespace, it.name+"-kubeconfig")
			findings = append(findings, it.finding(e.waitedSince(probe.LastTransitionTime.Time), "ClusterUnreachable",
				"Cluster API cannot reach it with the kubeconfig in "+secret.String()+": "+probe.Message, secret.kubectl("describe")))
		}
		if !cluster.Object.Spec.ControlPlaneRef.IsDefined() {
			findings = append(findings, it.finding(Warning, "NoControlPlane",
				"without a controlPlaneRef, Cluster API never calls a Machine ready or checks its health; refer to a ByoControlPlane", it.kubectl("edit")))
		}
	}
	return findings
}

func checkGroups(e exam) []Finding {
	var findings []Finding
	for _, group := range e.Groups {
		if group.DeletionTimestamp.IsZero() {
			findings = slices.Concat(findings, e.checkRules(group), e.checkTemplates(group), e.checkScaling(group))
		}
	}
	for _, other := range e.Others {
		if _, ok := nodegroup.ParseBounds(other.Annotations); !ok && e.sharesAutoscaler(other) {
			_, ruled := correct(other)
			for _, finding := range ruled {
				if nodegroup.Meant(finding.Key) == nodegroup.MinSizeKey || nodegroup.Meant(finding.Key) == nodegroup.MaxSizeKey {
					findings = append(findings, e.group(other).problem(string(finding.Rule), finding.String(), e.mend(other, finding)))
				}
			}
		}
	}
	return findings
}

// sharesAutoscaler reports whether a group that was not asked for is seen by the autoscaler of one that was.
func (e exam) sharesAutoscaler(other *survey.Group) bool {
	return slices.ContainsFunc(e.Clusters, func(cluster *survey.Cluster) bool {
		if len(cluster.Autoscalers) > 0 {
			return slices.ContainsFunc(cluster.Autoscalers, func(a *survey.Autoscaler) bool { return a.Discovers(other) })
		}
		// Its filters are unknown, but an autoscaler that has met bad bounds lists no group at all.
		return cluster.ObjectKey == other.Cluster() ||
			slices.ContainsFunc(cluster.Statuses, func(status survey.Status) bool { return len(status.NodeGroups) == 0 })
	})
}

// correct runs the rules on a copy of the group as it is stored. To opt out of being corrected is not to
// opt out of being told, and the autoscaler reads a group until it is gone.
func correct(group *survey.Group) (*nodegroup.Group, nodegroup.Findings) {
	object, _ := group.Object.DeepCopyObject().(nodegroup.Object)
	corrected := nodegroup.Of(object)
	delete(corrected.Labels, nodegroup.IgnoreLabel)
	corrected.DeletionTimestamp = nil
	return corrected, nodegroup.Correct(corrected, corrected, group.Sources)
}

// advisory are the rules whose findings do not keep a pod from getting its node.
var advisory = []nodegroup.Rule{
	nodegroup.UnknownKey, nodegroup.BadOption, nodegroup.BadReserve, nodegroup.ReserveTooLarge, nodegroup.MixedArchitectures,
	nodegroup.NotOnNode, nodegroup.NotTold, nodegroup.NoAcceleratorLabel, nodegroup.ReplicasInManifest,
}

// superseded are the rules that the doctor can judge better, since it sees template status and hosts.
var superseded = []nodegroup.Rule{nodegroup.NoCapacity, nodegroup.UnverifiedCapacity, nodegroup.EmptyPool}

func (e exam) checkRules(group *survey.Group) []Finding {
	it := e.group(group)
	corrected, ruled := correct(group)
	var findings []Finding
	for _, finding := range ruled {
		severity, message := Problem, finding.String()
		if slices.Contains(advisory, finding.Rule) {
			severity = Warning
		}
		// Nothing has been mended, whatever the rule says.
		if finding.RenamedTo != "" && finding.Severity == nodegroup.Mended {
			message = finding.Key + ": the autoscaler reads only " + finding.RenamedTo + " in metadata.annotations"
		} else if finding.Rule == nodegroup.UntidyValue {
			message = fmt.Sprintf("%s: the autoscaler misreads %q", finding.Key, group.Annotations[finding.Key])
		}
		if !slices.Contains(superseded, finding.Rule) {
			findings = append(findings, it.finding(severity, string(finding.Rule), message, e.mend(group, finding)))
		}
	}
	if _, valid := nodegroup.ParseBounds(group.Annotations); valid && !corrected.Autoscaled() && len(findings) == 0 && e.meantToScale(group) {
		findings = append(findings, it.problem("NotAutoscaled", "it has no max size above 0, so the autoscaler ignores it",
			it.kubectl("annotate", "--overwrite", nodegroup.MinSizeKey+"=0", nodegroup.MaxSizeKey+"=MAX")))
	}
	if group.Autoscaled() && !hasSize(group) && !group.Partial && !group.Infrastructure.Missing {
		told := corrected.Told()
		findings = append(findings, it.problem(string(nodegroup.NoCapacity),
			"neither its annotations nor its template's status give both cpu and memory, so the autoscaler drops it at zero without a word",
			it.kubectl("annotate", "--overwrite", nodegroup.CPUKey+"="+cmp.Or(told.CPU, "CPU"), nodegroup.MemoryKey+"="+cmp.Or(told.Memory, "MEMORY"))))
	}
	return findings
}

// meantToScale tells a group that lacks its bounds from one whose size is fixed on purpose.
func (e exam) meantToScale(group *survey.Group) bool {
	_, hasMin := group.Annotations[nodegroup.MinSizeKey]
	_, hasMax := group.Annotations[nodegroup.MaxSizeKey]
	return e.Group != "" || !hasMax && (hasMin || group.Told().CPU != "")
}

func hasSize(group *survey.Group) bool {
	resources := group.Node().Resources
	return !resources.Cpu().IsZero() && !resources.Memory().IsZero()
}

// mend returns the command for what a rule found.
func (e exam) mend(group *survey.Group, finding nodegroup.Finding) string {
	it := e.group(group)
	set := func(key, value string, more ...string) string {
		return it.kubectl("annotate", append([]string{"--overwrite", key + "=" + value}, more...)...)
	}
	corrected, _ := correct(group)
	_, isAnnotation := group.Annotations[finding.Key]
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	switch rule := finding.Rule; {
	case rule == nodegroup.WrongKey:
		return set(finding.RenamedTo, cmp.Or(corrected.Annotations[finding.RenamedTo], group.Annotations[finding.Key]), finding.Key+"-")
	case rule == nodegroup.MisplacedKey:
		return set(finding.RenamedTo, cmp.Or(corrected.Annotations[finding.RenamedTo], group.Template.Annotations[finding.Key]))
	case rule == nodegroup.UntidyValue:
		return set(finding.Key, corrected.Annotations[nodegroup.Meant(finding.Key)])
	case rule == nodegroup.CrossedBounds || rule == nodegroup.MinWithoutMax:
		return set(nodegroup.MaxSizeKey, strconv.Itoa(int(max(bounds.Min, group.Size()))))
	case rule == nodegroup.MaxBelowReplicas:
		return it.kubectl("scale", fmt.Sprintf("--replicas=%d", bounds.Max))
	case rule == nodegroup.GPUCountWithoutType:
		return set(nodegroup.GPUTypeKey, "nvidia.com/gpu")
	case rule == nodegroup.WideSelector:
		key, value := group.MemberLabel()
		term := fmt.Sprintf("{%q:%q}", key, value)
		return it.kubectl("patch", "--type=merge", "-p", `{"spec":{"selector":{"matchLabels":`+term+`},"template":{"metadata":{"labels":`+term+`}}}}`)
	case rule == nodegroup.ReplicasInManifest:
		return it.kubectl("apply edit-last-applied")
	case rule == nodegroup.UnknownKey || rule == nodegroup.ConflictingKeys && isAnnotation:
		return it.kubectl("annotate", finding.Key+"-")
	case isAnnotation:
		return set(finding.Key, "VALUE")
	}
	return it.kubectl("edit")
}

func (e exam) checkTemplates(group *survey.Group) []Finding {
	it := e.group(group)
	var findings []Finding
	for _, template := range []survey.Template{group.Infrastructure, group.Bootstrap} {
		switch kind := template.API; {
		case template.Missing && kind == nil:
			findings = append(findings, it.problem("ProviderMissing",
				fmt.Sprintf("it refers to a %s, and no installed provider serves that kind", template.GroupKind()),
				it.cluster.kubectl("api-resources", "--api-group="+template.APIGroup)))
		case template.Missing:
			findings = append(findings, it.problem("TemplateMissing",
				fmt.Sprintf("it refers to %s %q, which does not exist, so no Machine can be made", template.Kind, template.Name),
				it.cluster.kubectl("get", kind.GroupResource().String(), "-n", it.namespace)))
		case kind != nil && kind.CRD != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(kind.CRD.Labels)), isContractLabel):
			crd := e.management().object("CustomResourceDefinition", kind.CRD)
			findings = append(findings, crd.problem("NoContractLabel", "no label says which of Cluster API's contracts it meets, so Cluster API will not read it",
				crd.kubectl("label", clusterv1.GroupVersion.String()+"="+kind.Version)))
		}
	}
	return findings
}

func isContractLabel(key string) bool {
	return strings.HasPrefix(key, clusterv1.GroupVersion.Group+"/v1")
}

func (e exam) checkScaling(group *survey.Group) []Finding {
	const paused = "no Machine is made or removed while it is paused"
	it := e.group(group)
	_, annotated := group.Annotations[clusterv1.PausedAnnotation]
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	machines := slices.DeleteFunc(slices.Clone(e.Machines), func(m *survey.Machine) bool { return m.Group != group })
	scalingUp := meta.FindStatusCondition(group.Conditions, clusterv1.ScalingUpCondition)
	switch {
	case annotated:
		return []Finding{it.problem("Paused", paused, it.kubectl("annotate", clusterv1.PausedAnnotation+"-"))}
	case group.SpecPaused:
		return []Finding{it.problem("Paused", paused, it.kubectl("patch", "--type=merge", "-p", unpause))}
	case group.Autoscaled() && group.Size() < bounds.Min:
		return []Finding{it.finding(Warning, "BelowMinSize",
			fmt.Sprintf("it has %d replicas, and the autoscaler neither raises that to the min of %d nor takes a step that stays below it", group.Size(), bounds.Min),
			it.kubectl("scale", fmt.Sprintf("--replicas=%d", bounds.Min)))}
	case int(group.Size()) > len(machines) && scalingUp != nil && scalingUp.Status == metav1.ConditionTrue && !group.Infrastructure.Missing && !group.Bootstrap.Missing:
		key, value := group.MemberLabel()
		return []Finding{it.finding(e.waitedSince(scalingUp.LastTransitionTime.Time), "MachinesNotCreated", scalingUp.Message,
			it.cluster.kubectl("describe", "machinesets.cluster.x-k8s.io", "-n", it.namespace, "-l", key+"="+value))}
	}
	return nil
}
