package doctor

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// checkKeptMaxes finds a group that gives a limit, while nothing keeps the max that the autoscaler reads.
func checkKeptMaxes(e checker) []Finding {
	var findings []Finding
	for _, group := range e.Groups {
		findings = append(findings, e.checkKeptMax(group)...)
	}
	for _, other := range e.Others {
		if stopsAutoscaler(other) && e.sharesAutoscaler(other) {
			findings = append(findings, e.checkKeptMax(other)...)
		}
	}
	return findings
}

// stopsAutoscaler reports whether the bounds are bad as the autoscaler reads them, which knows nothing of a limit.
func stopsAutoscaler(group *survey.Group) bool {
	read := maps.Clone(group.Annotations)
	delete(read, nodegroup.LimitKey)
	_, ok := nodegroup.ParseBounds(read)
	return !ok
}

func (e checker) checkKeptMax(group *survey.Group) []Finding {
	if !group.HasLimit() || !group.Autoscaled() || !group.DeletionTimestamp.IsZero() {
		return nil
	}
	it := e.group(group)
	bounds, _ := nodegroup.ParseBounds(group.Annotations)
	_, written := group.Annotations[nodegroup.MaxSizeKey]
	unusable, due := !written || stopsAutoscaler(group), e.dueMax(group)
	switch {
	case !unusable && group.CurrentMax() >= due:
		return nil
	case nodegroup.Ignored(group):
		return []Finding{it.problem("MaxNotKept",
			fmt.Sprintf("the autoscaler reads a max of %d, which Fromzero does not keep while the group has the label %s",
				group.CurrentMax(), nodegroup.IgnoreLabel),
			it.kubectl("label", nodegroup.IgnoreLabel+"-"))}
	case unusable && group.OfNodePool():
		// Its pool would put the limit back.
		return []Finding{it.problem("MaxNotKept",
			"Fromzero has written no max for it, as when it does not run or the namespace is ignored", e.managerLog())}
	case unusable:
		return []Finding{it.problem("MaxNotKept",
			"the autoscaler does not read "+nodegroup.LimitKey+", and Fromzero has written no max for it, "+
				"as when it does not run or the namespace is ignored; see to that, or give the group its own max",
			it.kubectl("annotate", "--overwrite", nodegroup.LimitKey+"-", fmt.Sprintf("%s=%d", nodegroup.MaxSizeKey, bounds.Max)))}
	case !group.KeepsMax():
		// Its manifest gives both keys, which a rule reports.
		return nil
	}
	return []Finding{it.finding(Warning, "MaxNotKept",
		fmt.Sprintf("its max is kept at %d, and it could have %d hosts; unless that has just changed, the manager is not keeping it",
			group.CurrentMax(), due), e.managerLog())}
}

// dueMax is what the manager would write. It is 0 if that is not known, or if a pause, which is reported, explains any other.
func (e checker) dueMax(group *survey.Group) int32 {
	pausedCluster := func(c *survey.Cluster) bool {
		return c.ObjectKey == group.Cluster() && c.Object != nil && annotations.IsPaused(c.Object, group)
	}
	if group.Obtainable == nil || group.Paused() || slices.ContainsFunc(e.Clusters, pausedCluster) {
		return 0
	}
	kept := survey.Group{Group: nodegroup.Of(nodegroup.Copy(group.Object))}
	kept.KeepMax(*group.Obtainable)
	return kept.CurrentMax()
}
