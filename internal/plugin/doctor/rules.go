package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// correct runs the rules on a copy of the stored group. It disregards the ignore label, which turns off corrections and
// not diagnosis, and the deletion timestamp, since the autoscaler reads a group until it is gone.
func correct(group *survey.Group) (*nodegroup.Group, nodegroup.Findings) {
	corrected := nodegroup.Of(nodegroup.Copy(group.Object))
	delete(corrected.Labels, nodegroup.IgnoreLabel)
	corrected.DeletionTimestamp = nil
	return corrected, nodegroup.Correct(corrected, corrected, group.Sources)
}

// advisoryRules are the rules whose findings do not keep a pod from getting its node.
var advisoryRules = []nodegroup.Rule{
	nodegroup.UnknownKey, nodegroup.BadOption, nodegroup.BadReserve, nodegroup.ReserveTooLarge, nodegroup.MixedArchitectures,
	nodegroup.NotOnNode, nodegroup.NotTold, nodegroup.NoAcceleratorLabel, nodegroup.ReplicasInManifest, nodegroup.TooLarge,
	nodegroup.BelowMinSize, nodegroup.ZeroCapacity, nodegroup.MixedShapes, nodegroup.CardsUnused, nodegroup.UnmarkedStartupTaint,
}

// supersededRules are the rules that the doctor can judge better, since it sees template status and hosts.
var supersededRules = []nodegroup.Rule{nodegroup.NoCapacity, nodegroup.UnverifiedCapacity, nodegroup.EmptyPool}

// fromRule converts a rule's finding. The doctor changes nothing, so a message that reports a correction is reworded to
// state the fault.
func (s subject) fromRule(finding nodegroup.Finding, annotations map[string]string, command string) Finding {
	switch {
	case finding.Severity != nodegroup.Corrected:
	case finding.RenamedTo != "":
		finding.Message = "the autoscaler reads only " + finding.RenamedTo + " in metadata.annotations"
	case finding.Rule == nodegroup.UntidyValue:
		finding.Message = fmt.Sprintf("the autoscaler misreads %q", annotations[finding.Key])
	case finding.Rule == nodegroup.WideSelector:
		finding.Message, _, _ = strings.Cut(finding.Message, ";")
	}
	if slices.Contains(advisoryRules, finding.Rule) {
		return s.finding(Warning, string(finding.Rule), finding.String(), command)
	}
	return s.problem(string(finding.Rule), finding.String(), command)
}

func (e checker) checkRules(group *survey.Group) []Finding {
	it := e.group(group)
	corrected, ruleFindings := correct(group)
	var findings []Finding
	for _, finding := range ruleFindings {
		if !slices.Contains(supersededRules, finding.Rule) && (finding.Rule != nodegroup.UnmarkedStartupTaint || !e.knowsStartupTaints(group)) {
			findings = append(findings, it.fromRule(finding, group.Annotations, e.remedy(group, finding)))
		}
	}
	if _, valid := nodegroup.ParseBounds(group.Annotations); valid && !corrected.Autoscaled() && len(findings) == 0 && e.meantToScale(group) {
		findings = append(findings, it.problem("NotAutoscaled", "it has no max size above 0, so the autoscaler ignores it",
			it.kubectl("annotate", "--overwrite", nodegroup.MinSizeKey+"=0", nodegroup.MaxSizeKey+"=MAX")))
	}
	if group.Autoscaled() && !hasSize(group) && !group.Partial && !group.Infrastructure.Missing {
		advertised := corrected.Advertised()
		findings = append(findings, it.problem(string(nodegroup.NoCapacity),
			"neither its annotations nor its template's status give both cpu and memory, so the autoscaler drops it at zero without a word",
			it.kubectl("annotate", "--overwrite", nodegroup.CPUKey+"="+cmp.Or(advertised.CPU, "CPU"), nodegroup.MemoryKey+"="+cmp.Or(advertised.Memory, "MEMORY"))))
	}
	return findings
}

// knowsStartupTaints reports whether the autoscaler's flags name each of the group's startup taints.
func (e checker) knowsStartupTaints(group *survey.Group) bool {
	return !slices.ContainsFunc(group.UnmarkedStartupTaints(), func(taint corev1.Taint) bool { return !e.ignoredByAutoscaler(group, taint) })
}

func (e checker) ignoredByAutoscaler(group *survey.Group, taint corev1.Taint) bool {
	return capacity.IgnoredByAutoscaler(taint) || slices.ContainsFunc(e.ClusterOf(group).Autoscalers, func(a *survey.Autoscaler) bool { return a.Ignores(taint) })
}

// meantToScale tells a group that lacks its bounds from one whose size is fixed on purpose.
func (e checker) meantToScale(group *survey.Group) bool {
	_, hasMin := group.Annotations[nodegroup.MinSizeKey]
	_, hasMax := group.Annotations[nodegroup.MaxSizeKey]
	return e.Group != "" || !hasMax && (hasMin || group.Advertised().CPU != "")
}

func hasSize(group *survey.Group) bool {
	resources := group.Node().Resources
	return !resources.Cpu().IsZero() && !resources.Memory().IsZero()
}

// remedy returns the command for what a rule found.
func (e checker) remedy(group *survey.Group, finding nodegroup.Finding) string {
	it := e.group(group)
	set := func(key, value string, more ...string) string {
		return it.kubectl("annotate", append([]string{"--overwrite", key + "=" + value}, more...)...)
	}
	corrected, _ := correct(group)
	_, isAnnotation := group.Annotations[finding.Key]
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	switch rule := finding.Rule; {
	case rule == nodegroup.MaxBelowReplicas || rule == nodegroup.BelowMinSize:
		bounds, _ = nodegroup.ParseBounds(corrected.Annotations)
		return it.kubectl("scale", fmt.Sprintf("--replicas=%d", min(max(group.Size(), bounds.Min), bounds.Max)))
	case rule == nodegroup.MixedShapes:
		return it.plugin("pools", "plan", group.Name)
	case rule == nodegroup.CardsUnused:
		return e.management().object(infrav1.ByoMachineTemplateKind, group.Sources.Byo).kubectl("edit")
	case group.FromClusterClass() && isAnnotation:
		// The topology controller would undo a change to the group.
		return e.management().named("Cluster", group.Namespace, group.Cluster().Name).kubectl("edit")
	case rule == nodegroup.WrongKey:
		return set(finding.RenamedTo, cmp.Or(corrected.Annotations[finding.RenamedTo], group.Annotations[finding.Key]), finding.Key+"-")
	case rule == nodegroup.MisplacedKey:
		return set(finding.RenamedTo, cmp.Or(corrected.Annotations[finding.RenamedTo], group.Template.Annotations[finding.Key]))
	case rule == nodegroup.UntidyValue:
		return set(finding.Key, corrected.Annotations[nodegroup.Meant(finding.Key)])
	case rule == nodegroup.CrossedBounds || rule == nodegroup.MinWithoutMax:
		return set(nodegroup.MaxSizeKey, strconv.Itoa(int(max(bounds.Min, group.Size()))))
	case rule == nodegroup.GPUCountWithoutType:
		return set(nodegroup.GPUTypeKey, infrav1.ResourceNVIDIAGPU)
	case rule == nodegroup.WideSelector:
		own := group.Membership()
		term := fmt.Sprintf("{%q:%q}", own.Key, own.Value)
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
