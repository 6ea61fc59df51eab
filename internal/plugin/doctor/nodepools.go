package doctor

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

func checkNodePools(e checker) (findings []Finding) {
	for i := range e.NodePools {
		pool := &e.NodePools[i]
		keeps := func(group *survey.Group) bool { return group.Labels[infrav1.NodePoolLabel] == pool.Name }
		if e.Group != "" && !slices.ContainsFunc(e.Groups, keeps) {
			continue
		}
		it, conditions := e.management().object(infrav1.ByoNodePoolKind, pool), pool.Status.Conditions
		switch ready, growth := conditions.Get(infrav1.ReadyCondition), conditions.Get(infrav1.CanGrowCondition); {
		case annotations.HasPaused(pool):
			findings = append(findings, it.finding(Warning, "Paused",
				"while it is paused it keeps no group and is not deleted",
				it.kubectl("annotate", clusterv1.PausedAnnotation+"-")))
		case ready.Reason == infrav1.DrainingGroupsReason:
			// The findings of its Machines say what holds them up.
		case ready.IsFalse():
			findings = append(findings, it.problem("NodePoolNotReady", ready.Message, it.kubectl("describe")))
		case growth.Reason == infrav1.PoolEmptyReason:
			findings = append(findings, e.emptyNodePool(pool, growth.Message))
		}
		if priorities := conditions.Get(infrav1.PrioritiesSetCondition); priorities.IsFalse() {
			findings = append(findings, it.finding(Warning, "PrioritiesNotSet", priorities.Message, it.kubectl("describe")))
		}
		if rollout := conditions.Get(infrav1.CanRollOutCondition); rollout.IsFalse() {
			findings = append(findings, it.finding(Warning, "RolloutHeld", rollout.Message, it.kubectl("describe")))
		}
		if split := conditions.Get(infrav1.HostsSplitCondition); split.IsFalse() {
			findings = append(findings, it.finding(Warning, "LabelNotUsed", split.Message, it.kubectl("edit")))
		}
	}
	return findings
}

// emptyNodePool starts with the selector where there are hosts for it to have missed.
func (e checker) emptyNodePool(pool *infrav1.ByoNodePool, message string) Finding {
	it := e.management().object(infrav1.ByoNodePoolKind, pool)
	barred := func(host infrav1.ByoHost) bool {
		return selects(pool, &host) && !e.Fleet.Index().Serves(pool.Namespace, &host)
	}
	switch {
	case e.HostsHidden:
		return it.problem("EmptyPool", message+askOperator, it.kubectl("edit"))
	case slices.ContainsFunc(e.Hosts, barred):
		return it.problem("EmptyPool", message, e.management().kubectl("get", "byohostquotas", "-o", "wide"))
	case len(e.Hosts) > 0:
		return it.problem("EmptyPool", message+"\nCorrect the selector, or else enrol such a host:",
			it.kubectl("edit"), e.enrol(pool.Namespace, nil, labelsToGive(pool.Spec.Selector)))
	}
	return it.problem("EmptyPool", message, e.enrol(pool.Namespace, nil, labelsToGive(pool.Spec.Selector)))
}

// checkStrandedHosts says nothing before there is a template, nor of a shared host that unseen groups might claim.
func checkStrandedHosts(e checker) (findings []Finding) {
	if len(e.HostTemplates) == 0 || slices.ContainsFunc(e.Groups, func(group *survey.Group) bool { return group.Partial }) {
		return nil
	}
	var hosts []*infrav1.ByoHost
	for i := range e.Hosts {
		if e.Namespace == "" || !e.Hosts[i].Shared() {
			hosts = append(hosts, &e.Hosts[i])
		}
	}
	var claimable [][]*infrav1.ByoHost
	for _, group := range e.Groups {
		claimable = append(claimable, fitting(group))
		if group.Pool != nil {
			// These have a group, whose own finding says what they lack.
			claimable = append(claimable, group.Pool.NeedingKubelet(group.Requirements()))
		}
	}
	for i := range e.HostTemplates {
		template := &e.HostTemplates[i]
		names := func(group *survey.Group) bool {
			return group.OnHosts() && group.Namespace == template.Namespace && group.Template.Spec.InfrastructureRef.Name == template.Name
		}
		// A control plane's template is in no group.
		if !slices.ContainsFunc(e.Groups, names) {
			claimable = append(claimable, pools.Of(e.Fleet, template).Hosts)
		}
	}
	for _, host := range pools.Stranded(hosts, claimable...) {
		findings = append(findings, e.stranded(host))
	}
	return findings
}

// stranded does not advise a ByoNodePool for a host that one selects already.
func (e checker) stranded(host *infrav1.ByoHost) Finding {
	it := e.host(host)
	for i := range e.NodePools {
		if pool := &e.NodePools[i]; selects(pool, host) {
			owner := e.management().object(infrav1.ByoNodePoolKind, pool)
			return it.finding(Warning, "HostInNoGroup",
				"it is free, and "+owner.String()+" selects it, but no group of that pool can claim it; the pool's status says why",
				owner.kubectl("describe"))
		}
	}
	return it.finding(Warning, "HostInNoGroup",
		"it is free, and no group selects it and fits it; correct its labels, run pools plan again, or give it a ByoNodePool",
		it.kubectl("get", "--show-labels"))
}

func selects(pool *infrav1.ByoNodePool, host *infrav1.ByoHost) bool {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(pool.Spec.Selector, &metav1.LabelSelector{}))
	return err == nil && (host.Shared() || host.Namespace == pool.Namespace) && selector.Matches(labels.Set(host.Labels))
}

// withRoom returns a group as it would be if its ByoNodePool had room for it. At a limit of 0 it advertises nothing.
func withRoom(group *survey.Group) *survey.Group {
	if group.Autoscaled() || !group.OfNodePool() || hasNoHost(group) {
		return group
	}
	raised := *group
	raised.Object = nodegroup.Copy(group.Object)
	annotations.AddAnnotations(raised.Object, map[string]string{nodegroup.LimitKey: "1"})
	raised.Group, _ = correct(&raised)
	return &raised
}

func (e checker) nodePoolOf(group *survey.Group) subject {
	return e.management().named(infrav1.ByoNodePoolKind, group.Namespace, group.Labels[infrav1.NodePoolLabel])
}

// throughNodePools turns a command that a ByoNodePool would undo or refuse into an edit of that pool.
func (e checker) throughNodePools(commands []string) []string {
	for _, group := range e.Groups {
		if !group.OfNodePool() {
			continue
		}
		for i, command := range commands {
			if e.isPoolsToDo(group, command) {
				commands[i] = e.nodePoolOf(group).kubectl("edit")
			}
		}
	}
	return commands
}

func (e checker) isPoolsToDo(group *survey.Group, command string) bool {
	acts := func(it subject, verb string) bool {
		it.cluster = target{}
		return strings.HasPrefix(command+" ", it.kubectl(verb)+" ")
	}
	names := func(key string) bool { return strings.Contains(command, key) }
	it, template := e.group(group), e.template(group)
	return acts(template, "edit") || acts(template, "patch") || acts(it, "edit") ||
		acts(it, "patch") && names(`"version"`) ||
		acts(it, "annotate") && (names(nodegroup.LimitKey) || slices.ContainsFunc(shapes.GivenAnnotations(group.Annotations), names)) ||
		strings.HasPrefix(command, "kubectl fromzero pools plan "+group.Name+" ") && names(" -n "+group.Namespace)
}

// splitPool only shows the hosts of a group whose job needs many of them, since each part could be too small for it.
func (e checker) splitPool(group *survey.Group) string {
	if group.NeedsHostsTogether(group.Sources.Byo) || group.OfNodePool() {
		return e.management().object(infrav1.ByoMachineTemplateKind, group.Sources.Byo).kubectl("describe")
	}
	return e.group(group).plugin("pools", "plan", group.Name)
}
