package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
)

// autoscalerSilence allows for a slow loop. The autoscaler writes its status at the end of each.
const autoscalerSilence = 3 * time.Minute

var (
	readsV1Beta2References = version.MustParseGeneric("1.33.1")
	findsTemplateVersion   = version.MustParseGeneric("1.35.1")
)

func checkAutoscalers(e exam) []Finding {
	var findings []Finding
	for _, cluster := range e.Clusters {
		groups := slices.DeleteFunc(slices.Clone(e.Groups), func(g *survey.Group) bool { return g.Cluster() != cluster.ObjectKey || !g.Autoscaled() })
		if len(groups) == 0 {
			continue
		}
		for _, a := range cluster.Autoscalers {
			findings = slices.Concat(findings, e.checkDeployment(cluster, a), e.checkVersions(cluster, a), e.checkFlags(cluster, a))
		}
		findings = append(findings, e.checkPresence(cluster)...)
		for _, status := range cluster.Statuses {
			findings = append(findings, e.checkStatus(cluster, status)...)
		}
		for _, group := range groups {
			findings = append(findings, e.checkKnown(cluster, group)...)
		}
	}
	return findings
}

func (e exam) autoscaler(cluster *survey.Cluster, a *survey.Autoscaler) subject {
	if a.InManagement {
		return e.management().object("Deployment", a)
	}
	return e.workload(cluster).object("Deployment", a)
}

func (e exam) checkDeployment(cluster *survey.Cluster, a *survey.Autoscaler) []Finding {
	it := e.autoscaler(cluster, a)
	switch {
	case a.Status.AvailableReplicas == 0:
		return []Finding{it.problem("AutoscalerDown", "the autoscaler has no available replica", revive(it, a.Spec.Replicas)...)}
	case a.InManagement && cluster.Reached && !cluster.SelfManaged && a.Flag("kubeconfig") == "":
		return []Finding{it.problem("WrongCluster", fmt.Sprintf(
			"it finds groups of cluster %s but watches the management cluster's pods; give it that cluster's --kubeconfig, or narrow its discovery", cluster.Name),
			it.kubectl("edit"))}
	case cluster.StatusesKnown && len(cluster.Statuses) == 0 && a.Flag("write-status-configmap") == "false":
		return []Finding{it.finding(Unchecked, "NoStatus", "it runs with --write-status-configmap=false, so what it makes of the groups cannot be seen")}
	case cluster.StatusesKnown && len(cluster.Statuses) == 0:
		return []Finding{it.problem("NoStatus", fmt.Sprintf(
			"it has written no status in cluster %s, which is the first thing it does; it may not create ConfigMaps, or it has not become leader", cluster.Name),
			it.kubectl("logs"))}
	}
	return nil
}

// checkVersions finds what makes the autoscaler wait for ever on a template that it cannot list.
func (e exam) checkVersions(cluster *survey.Cluster, a *survey.Autoscaler) []Finding {
	it, release := e.autoscaler(cluster, a), a.Version()
	if release == nil || release.AtLeast(findsTemplateVersion) || a.Env("CAPI_VERSION") == "v1beta1" {
		return nil
	}
	if release.LessThan(readsV1Beta2References) {
		return []Finding{it.problem("AutoscalerTooOld", fmt.Sprintf("%s cannot follow the references of Cluster API's v1beta2; %s can", release, readsV1Beta2References),
			it.kubectl("set image", a.Container.Name+"=IMAGE"))}
	}
	for _, group := range slices.Concat(e.Groups, e.Others) {
		if kind := group.Infrastructure.API; kind != nil && !kind.HasPreferred && a.Discovers(group) {
			return []Finding{it.problem("TemplateVersionNotServed", fmt.Sprintf(
				"%s asks for %s at %s, its API group's preferred version, which that kind lacks; it hangs there, and %s does not",
				release, kind.GroupResource(), kind.PreferredVersion, findsTemplateVersion), it.kubectl("set env", "CAPI_VERSION=v1beta1"))}
		}
	}
	return nil
}

func (e exam) checkFlags(cluster *survey.Cluster, a *survey.Autoscaler) []Finding {
	it := e.autoscaler(cluster, a)
	var findings []Finding
	if a.Flag("node-info-cache-expire-time") == "" {
		findings = append(findings, it.finding(Warning, "NodeCacheNeverExpires",
			"once a group has had a node, the autoscaler goes by that node and not by the group's capacity until it restarts; "+
				"add --node-info-cache-expire-time=1m", it.kubectl("edit")))
	}
	filters := a.Filters()
	for _, narrow := range filters {
		if slices.ContainsFunc(filters, func(wide map[string]string) bool { return len(wide) < len(narrow) && includes(narrow, wide) }) {
			findings = append(findings, it.finding(Warning, "FilterHasNoEffect", fmt.Sprintf(
				"a group need meet only one --node-group-auto-discovery, so %q narrows nothing; remove the wider flag", capacity.FormatLabels(narrow)),
				it.kubectl("edit")))
		}
	}
	return findings
}

func includes(all, some map[string]string) bool {
	rest := maps.Clone(some)
	maps.DeleteFunc(rest, func(key, value string) bool { return capacity.HasLabel(all, key, value) })
	return len(rest) == 0
}

func (e exam) checkPresence(cluster *survey.Cluster) []Finding {
	if !cluster.AutoscalersKnown || !cluster.StatusesKnown || len(cluster.Autoscalers)+len(cluster.Statuses) > 0 {
		return nil
	}
	it := e.management().named("Cluster", cluster.Namespace, cluster.Name)
	return []Finding{it.problem("AutoscalerMissing", "no Deployment runs Cluster Autoscaler with --cloud-provider=clusterapi for it, and none has written a status there",
		"helm install cluster-autoscaler autoscaler/cluster-autoscaler --namespace kube-system --values VALUES")}
}

// autoscalerLog is the best place to look when the autoscaler is at fault.
func (e exam) autoscalerLog(cluster *survey.Cluster, status subject) string {
	if len(cluster.Autoscalers) == 0 {
		return status.kubectl("describe")
	}
	return e.autoscaler(cluster, cluster.Autoscalers[0]).kubectl("logs", "--tail=100")
}

func (e exam) current(status survey.Status) bool {
	return e.Time.Sub(status.Updated) < autoscalerSilence
}

func (e exam) checkStatus(cluster *survey.Cluster, status survey.Status) []Finding {
	it := e.workload(cluster).named("ConfigMap", status.Key.Namespace, status.Key.Name)
	log := e.autoscalerLog(cluster, it)
	switch {
	case !e.current(status) && slices.ContainsFunc(cluster.Statuses, e.current):
		// An earlier installation left it.
	case !e.current(status):
		return []Finding{it.problem("AutoscalerStalled", fmt.Sprintf("the autoscaler has finished no loop since %s; it has stopped, or it hangs on something that it may not list",
			status.Updated.UTC().Format(time.RFC3339)), log)}
	case status.Message != "":
		return []Finding{it.problem("AutoscalerIdle", "the autoscaler does nothing, and says: "+status.Message, log)}
	case status.State != "Running":
		return []Finding{it.finding(e.waitedSince(status.Updated), "AutoscalerStarting", "the autoscaler has not finished its first loop", log)}
	case status.ClusterWide.Health.Status == "Unhealthy":
		return []Finding{it.problem("TooManyUnreadyNodes", "the autoscaler scales nothing while so many Nodes are not ready", it.cluster.kubectl("get", "nodes"))}
	}
	return nil
}

// checkKnown compares a group with what the autoscaler makes of it.
func (e exam) checkKnown(cluster *survey.Cluster, group *survey.Group) []Finding {
	it := e.group(group)
	if len(cluster.Autoscalers) > 0 && !slices.ContainsFunc(cluster.Autoscalers, func(a *survey.Autoscaler) bool { return a.Discovers(group) }) {
		return []Finding{e.undiscovered(cluster, cluster.Autoscalers[0], group)}
	}
	var hadItsChance []string
	for _, status := range cluster.Statuses {
		if !e.current(status) || status.State != "Running" {
			continue
		}
		log := e.autoscalerLog(cluster, e.workload(cluster).named("ConfigMap", status.Key.Namespace, status.Key.Name))
		i := slices.IndexFunc(status.NodeGroups, func(known survey.GroupStatus) bool { return known.Name == group.ID() })
		if i >= 0 {
			return checkScaleUp(it, status.NodeGroups[i].ScaleUp, log)
		}
		// Creation times are cut to whole seconds.
		if status.Updated.After(group.CreationTimestamp.Add(time.Second)) {
			hadItsChance = []string{log}
		}
	}
	badBounds := func(g *survey.Group) bool {
		_, ok := nodegroup.ParseBounds(g.Annotations)
		return !ok && e.sharesAutoscaler(g)
	}
	if hadItsChance == nil || !hasSize(group) || slices.ContainsFunc(slices.Concat(e.Groups, e.Others), badBounds) {
		return nil
	}
	return []Finding{it.problem("NotInStatus",
		"the autoscaler's status does not list it; unless it was just edited, check the autoscaler's --node-group-auto-discovery", hadItsChance...)}
}

func checkScaleUp(group subject, scaleUp survey.StatusCondition, log string) []Finding {
	switch scaleUp.Status {
	case "Backoff":
		return []Finding{group.problem("Backoff", "the autoscaler passes it over for 5 to 30 minutes, or until restarted, after: "+
			cmp.Or(scaleUp.BackoffInfo.ErrorMessage, scaleUp.BackoffInfo.ErrorCode), log)}
	case "Unhealthy":
		return []Finding{group.problem("GroupUnhealthy", "the autoscaler passes it over, since too many of its nodes are not ready", log)}
	}
	return nil
}

func (e exam) undiscovered(cluster *survey.Cluster, a *survey.Autoscaler, group *survey.Group) Finding {
	it, deployment := e.group(group), e.autoscaler(cluster, a)
	message := fmt.Sprintf("%s finds only what meets --node-group-auto-discovery=%s, in the first namespace named",
		deployment, strings.Join(a.Flags("node-group-auto-discovery"), " or "))
	for _, filter := range a.Filters() {
		if unmet := survey.Unmet(filter, group); len(unmet) > 0 && unmet["namespace"] == "" && unmet["clusterName"] == "" {
			return it.problem("NotDiscovered", message, it.kubectl("label", append([]string{"--overwrite"}, strings.Split(capacity.FormatLabels(unmet), ",")...)...))
		}
	}
	return it.problem("NotDiscovered", message, deployment.kubectl("edit"))
}

func checkAccess(e exam) []Finding {
	var findings []Finding
	for _, denial := range e.AutoscalerDenials {
		resource, harm := denial.String(), "so it hangs, and scales no group"
		if denial.Subresource != "" {
			resource, harm = resource+"/"+denial.Subresource, "so it can resize none of them"
		} else if !slices.Contains(denial.Verbs, "list") && !slices.Contains(denial.Verbs, "watch") {
			harm = "so it can remove no node"
		}
		// The grant goes no further than the need.
		role, scope := "clusterrole", []string(nil)
		if denial.Namespace != "" {
			role, scope = "role", []string{"-n", denial.Namespace}
		}
		name := strings.Join(slices.Concat([]string{"autoscaler"}, denial.Verbs, []string{denial.Resource}), "-")
		kubectl := func(args ...string) string { return e.management().kubectl(append(args, scope...)...) }
		findings = append(findings, e.management().named("User", "", denial.User).problem("AutoscalerForbidden",
			fmt.Sprintf("the autoscaler may not %s %s in %s, %s", strings.Join(denial.Verbs, " or "), resource, cmp.Or(denial.Namespace, "all namespaces"), harm),
			kubectl("create", role, name, "--verb="+strings.Join(denial.Verbs, ","), "--resource="+resource),
			kubectl("create", role+"binding", name, "--"+role+"="+name, "--user="+denial.User)))
	}
	return findings
}
