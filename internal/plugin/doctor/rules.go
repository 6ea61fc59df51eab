package doctor

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// fromRule converts a rule's finding. The doctor changes nothing, so it states the fault and not the correction.
func (s subject) fromRule(finding nodegroup.Finding, command string) Finding {
	finding.Message = cmp.Or(finding.Fault, finding.Message)
	if finding.Rule.Is(nodegroup.Advisory) {
		return s.finding(Warning, finding.Rule.Name, finding.String(), command)
	}
	return s.problem(finding.Rule.Name, finding.String(), command)
}

func (e checker) checkRules(group *survey.Group) []Finding {
	it := e.group(group)
	corrected, ruleFindings := correct(group)
	var findings []Finding
	for _, finding := range ruleFindings {
		settledByFlags := finding.Rule == nodegroup.UnmarkedStartupTaint && e.knowsStartupTaints(group)
		if !finding.Rule.Is(nodegroup.Provisional) && !settledByFlags {
			findings = append(findings, it.fromRule(finding, e.remedy(group, finding)))
		}
	}
	_, valid := nodegroup.ParseBounds(group.Annotations)
	if valid && !corrected.Autoscaled() && len(findings) == 0 && e.meantToScale(group) {
		findings = append(findings, it.problem("NotAutoscaled", "it has no max size above 0, so the autoscaler ignores it",
			it.kubectl("annotate", "--overwrite", nodegroup.MinSizeKey+"=0", nodegroup.MaxKeyIn(group.Annotations)+"=MAX")))
	}
	if group.Autoscaled() && group.MayBeAtZero() && !hasSize(group) && !group.Partial && !group.Infrastructure.Missing {
		advertised := corrected.Advertised()
		findings = append(findings, it.problem(nodegroup.NoCapacity.Name,
			"neither its annotations nor its template's status give both cpu and memory, so the autoscaler drops it at zero without a word",
			it.kubectl("annotate", "--overwrite", nodegroup.CPUKey+"="+cmp.Or(advertised.CPU, "CPU"),
				nodegroup.MemoryKey+"="+cmp.Or(advertised.Memory, "MEMORY"))))
	}
	return findings
}

// knowsStartupTaints reports whether the autoscaler's flags name each of the group's startup taints.
func (e checker) knowsStartupTaints(group *survey.Group) bool {
	return !slices.ContainsFunc(group.UnmarkedStartupTaints(), func(taint corev1.Taint) bool {
		return !e.ignoredByAutoscaler(group, taint)
	})
}

func (e checker) ignoredByAutoscaler(group *survey.Group, taint corev1.Taint) bool {
	return capacity.IgnoredByAutoscaler(taint) ||
		slices.ContainsFunc(e.ClusterOf(group).Autoscalers, func(a *survey.Autoscaler) bool { return a.Ignores(taint) })
}

// meantToScale tells a group that lacks its bounds from one whose size is fixed on purpose.
func (e checker) meantToScale(group *survey.Group) bool {
	_, hasMin := group.Annotations[nodegroup.MinSizeKey]
	_, hasMax := group.Annotations[nodegroup.MaxKeyIn(group.Annotations)]
	return e.Group != "" && !group.OfNodePool() || !hasMax && (hasMin || group.Advertised().CPU != "")
}

func hasSize(group *survey.Group) bool {
	resources := group.Node().Resources
	return !resources.Cpu().IsZero() && !resources.Memory().IsZero()
}
