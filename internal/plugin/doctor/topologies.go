package doctor

import (
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

// checkTopologies runs the rules on the workers of each Cluster and ClusterClass, as they are stored.
func checkTopologies(e checker) []Finding {
	var findings []Finding
	for _, holder := range e.WorkerHolders {
		it, object := e.management().object(holder.Kind, holder.Object), nodegroup.Copy(holder.Object)
		delete(object.GetLabels(), nodegroup.IgnoreLabel)
		written := map[string]map[string]string{}
		for _, worker := range nodegroup.Workers(holder.Object) {
			written[worker.ID()] = worker.Metadata.Annotations
		}
		for _, finding := range nodegroup.CorrectWorkers(object, object, holder.Topology) {
			// A group's size is put right on the group, where it is reported too.
			if finding.Rule != nodegroup.BelowMinSize && finding.Rule != nodegroup.MaxBelowReplicas {
				findings = append(findings, it.fromRule(finding, written[finding.Worker], it.kubectl("edit")))
			}
		}
	}
	return findings
}
