package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// statusTimeout allows for a slow loop. The autoscaler writes its status at the end of each.
const statusTimeout = 3 * time.Minute

// autoscalerLog is the best place to look when the autoscaler is at fault.
func (e checker) autoscalerLog(cluster *survey.Cluster, status subject) string {
	if len(cluster.Autoscalers) == 0 {
		return status.kubectl("describe")
	}
	return e.autoscaler(cluster, cluster.Autoscalers[0]).kubectl("logs", "--tail=100")
}

func (e checker) statusConfigMap(cluster *survey.Cluster, status survey.Status) subject {
	return e.workload(cluster).named("ConfigMap", status.Key.Namespace, status.Key.Name)
}

func (e checker) isRecent(status survey.Status) bool {
	return e.Time.Sub(status.Updated) < statusTimeout
}

func (e checker) checkStatus(cluster *survey.Cluster, status survey.Status) []Finding {
	it := e.statusConfigMap(cluster, status)
	log := e.autoscalerLog(cluster, it)
	switch {
	case !e.isRecent(status) && slices.ContainsFunc(cluster.Statuses, e.isRecent):
		// An earlier installation left it.
	case !e.isRecent(status):
		return []Finding{it.problem("AutoscalerStalled",
			fmt.Sprintf("the autoscaler has finished no loop since %s; it has stopped, or it hangs on something that it may not list",
				status.Updated.UTC().Format(time.RFC3339)), log)}
	case status.Message != "":
		return []Finding{it.problem("AutoscalerIdle", "the autoscaler does nothing, and says: "+status.Message, log)}
	case status.State != "Running":
		return []Finding{
			it.finding(e.waitedSince(status.Updated), "AutoscalerStarting", "the autoscaler has not finished its first loop", log),
		}
	case status.ClusterWide.Health.Status == "Unhealthy":
		return []Finding{
			it.problem("TooManyUnreadyNodes", "the autoscaler scales nothing while so many Nodes are not ready",
				it.cluster.kubectl("get", "nodes")),
		}
	}
	return nil
}

// checkGroupKnown compares a group with what the autoscaler makes of it.
func (e checker) checkGroupKnown(cluster *survey.Cluster, group *survey.Group) []Finding {
	it := e.group(group)
	if len(cluster.Autoscalers) > 0 &&
		!slices.ContainsFunc(cluster.Autoscalers, func(a *survey.Autoscaler) bool { return a.Discovers(group) }) {
		return []Finding{e.undiscovered(cluster, cluster.Autoscalers[0], group)}
	}
	var logsSinceCreation []string
	for _, status := range cluster.Statuses {
		if !e.isRecent(status) || status.State != "Running" {
			continue
		}
		log := e.autoscalerLog(cluster, e.statusConfigMap(cluster, status))
		i := slices.IndexFunc(status.NodeGroups, func(known survey.GroupStatus) bool { return known.Name == group.ID() })
		if i >= 0 {
			return checkScaleUp(it, status.NodeGroups[i].ScaleUp, log)
		}
		// Creation times are cut to whole seconds.
		if status.Updated.After(group.CreationTimestamp.Add(time.Second)) {
			logsSinceCreation = []string{log}
		}
	}
	badBounds := func(g *survey.Group) bool {
		_, ok := nodegroup.ParseBounds(g.Annotations)
		return (!ok || stopsAutoscaler(g)) && e.sharesAutoscaler(g)
	}
	// The autoscaler passes over a paused group, which is reported as paused, and one whose max is kept at 0 for want of hosts.
	passedOver := group.Paused() || group.CurrentMax() == 0
	if logsSinceCreation == nil || passedOver || !hasSize(group) || slices.ContainsFunc(slices.Concat(e.Groups, e.Others), badBounds) {
		return nil
	}
	return []Finding{it.problem("NotInStatus",
		"the autoscaler's status does not list it; unless it was just edited, check the autoscaler's --node-group-auto-discovery",
		logsSinceCreation...)}
}

func checkScaleUp(group subject, scaleUp survey.StatusCondition, log string) []Finding {
	switch scaleUp.Status {
	case "Backoff":
		return []Finding{group.problem("Backoff", "the autoscaler passes it over until its back-off ends, or it is restarted, after: "+
			cmp.Or(scaleUp.BackoffInfo.ErrorMessage, scaleUp.BackoffInfo.ErrorCode), log)}
	case "Unhealthy":
		return []Finding{group.problem("GroupUnhealthy", "the autoscaler passes it over, since too many of its nodes are not ready", log)}
	}
	return nil
}

func (e checker) undiscovered(cluster *survey.Cluster, a *survey.Autoscaler, group *survey.Group) Finding {
	it, deployment := e.group(group), e.autoscaler(cluster, a)
	message := fmt.Sprintf("%s finds only what meets --node-group-auto-discovery=%s, in the first namespace named",
		deployment, strings.Join(a.Flags("node-group-auto-discovery"), " or "))
	for _, filter := range a.Filters() {
		if unmet := survey.Unmet(filter, group); len(unmet) > 0 && unmet["namespace"] == "" && unmet["clusterName"] == "" {
			return it.problem("NotDiscovered", message,
				it.kubectl("label", append([]string{"--overwrite"}, strings.Split(capacity.FormatLabels(unmet), ",")...)...))
		}
	}
	return it.problem("NotDiscovered", message, deployment.kubectl("edit"))
}
