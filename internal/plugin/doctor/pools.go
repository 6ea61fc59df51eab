package doctor

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// checkPools finds a group that can have no host at all. A pool that is all in use is no fault until
// something waits for it.
func checkPools(e checker) []Finding {
	var findings []Finding
	for _, group := range e.Groups {
		if group.Pool == nil {
			findings = append(findings, e.checkTemplateStatus(group)...)
			continue
		}
		if outdated := group.Pool.NeedingKubelet(group.Requirements()); len(outdated) > 0 {
			findings = append(findings, e.kubeletFinding(group, outdated))
		}
		if group.Autoscaled() {
			findings = append(findings, e.checkPool(group)...)
		}
	}
	return findings
}

func (e checker) checkPool(group *survey.Group) []Finding {
	it, hosts := e.group(group), fitting(group)
	// Such a host is in use, or about to be, or is kept from the group by a quota.
	inService := func(host *infrav1.ByoHost) bool {
		return host.Claimed() || isFree(host) && !hoststate.SetAsideFor(host, pools.RequesterOf(group.Group))
	}
	switch {
	case group.Pool.Fault != nil:
		template := e.template(group)
		return []Finding{template.problem("BadHostSelector", group.Pool.Fault.Error(), template.kubectl("edit"))}
	case len(hosts) == 0:
		return []Finding{it.problem("EmptyPool", e.whyNoHost(group), e.findHostFor(group)...)}
	case !slices.ContainsFunc(hosts, inService):
		commands := e.findHostFor(group)
		message := e.whyNoHost(group)
		if i := slices.IndexFunc(hosts, onlyCordoned); i >= 0 {
			message, commands = message+cordonCaveat(hosts[i]), []string{e.uncordon(hosts[i])}
		}
		return []Finding{it.problem("NoFreeHost", message, commands...)}
	}
	return nil
}

// checkTemplateStatus is checkPool for someone who may not read the hosts.
func (e checker) checkTemplateStatus(group *survey.Group) []Finding {
	counts := group.HostCounts()
	if counts == nil || !group.Autoscaled() {
		return nil
	}
	it := e.group(group)
	switch found := group.Sources.Byo.Status.Conditions.Get(infrav1.HostsFoundCondition); {
	case found.Reason == infrav1.InvalidSpecReason:
		return []Finding{e.template(group).problem("BadHostSelector", found.Message, e.template(group).kubectl("edit"))}
	case counts.ReservedShort > 0:
		message := fmt.Sprintf("this namespace can have %d of the %d hosts that are reserved for it; "+
			"ask the fleet's operator, whose quota says why", counts.Reserved-counts.ReservedShort, counts.Reserved)
		return []Finding{it.problem(infrav1.ReservationShortReason, message, e.template(group).kubectl("describe"))}
	case found.Status == metav1.ConditionFalse:
		return []Finding{it.problem("EmptyPool", e.whyNoHost(group), e.findHostFor(group)...)}
	case counts.Free == 0 && counts.Claimed == 0 && counts.Quota == "":
		return []Finding{it.problem("NoFreeHost", e.whyNoHost(group), e.findHostFor(group)...)}
	}
	return nil
}

func (e checker) template(group *survey.Group) subject {
	return e.management().named(infrav1.ByoMachineTemplateKind, group.Namespace, group.Template.Spec.InfrastructureRef.Name)
}

func (e checker) uncordon(host *infrav1.ByoHost) string {
	return e.host(host).plugin("host", "uncordon", host.Name)
}

// onlyCordoned reports whether to uncordon a host would make it free.
func onlyCordoned(host *infrav1.ByoHost) bool {
	uncordoned := *host
	uncordoned.Spec.Cordoned = false
	return host.Spec.Cordoned && isFree(&uncordoned)
}

// cordonCaveat passes on the words of whoever took the host out of service.
func cordonCaveat(host *infrav1.ByoHost) string {
	if host.Spec.CordonReason == "" {
		return ""
	}
	return fmt.Sprintf("\nHost %s was cordoned for %q. Once that is over:", host.Name, host.Spec.CordonReason)
}

// askOperator ends a message to someone who may not read the hosts, and so cannot change them either.
const askOperator = "\nOnly the fleet's operator can add a host, or change a quota."

// whyNoHost is what a Machine of the group would be told.
func (e checker) whyNoHost(group *survey.Group) string {
	if group.Pool != nil {
		return group.Pool.Refusal(group.Requirements())
	}
	status := group.Sources.Byo.Status
	return cmp.Or(status.Hosts.Shortage, status.Conditions.Get(infrav1.HostsFoundCondition).Message) + askOperator
}

// findHostFor returns the commands that give a group one more host.
func (e checker) findHostFor(group *survey.Group) []string {
	if group.Pool == nil {
		return []string{e.template(group).kubectl("describe")}
	}
	return e.findHost(e.group(group), group, *group.Pool, group.Requirements(), group.Sources.Byo.Spec.Template.Spec)
}

// findHost advises enrolling a host only if no free one is withheld by a quota, or just needs a label or a new kubelet.
// The group is nil for a Machine that is in none.
func (e checker) findHost(
	it subject, group *survey.Group, pool pools.Pool, required capacity.Node, config infrav1.ByoMachineConfig,
) []string {
	if quota := pool.Count(required).Quota; quota != "" {
		return []string{e.management().named("ByoHostQuota", "", quota).kubectl("describe")}
	}
	if outdated := pool.NeedingKubelet(required); slices.ContainsFunc(outdated, isFree) {
		if group != nil && allNewer(outdated, group) {
			return []string{e.group(group).kubectl("edit")}
		}
		return e.upgradeNext(outdated)
	}
	given, key := labelsToGive(config.Selector), config.Topology.Key
	if group != nil && group.OfNodePool() && len(pool.Hosts) == 0 {
		// Its pool has lost this shape, or selects no host. A new host would get a group of its own.
		return []string{e.nodePoolOf(group).kubectl("describe")}
	}
	if !config.Topology.Required {
		return []string{e.enrol(it.namespace, pool.Hosts, given)}
	}
	lacks := func(host *infrav1.ByoHost) bool { return host.Labels[key] == "" }
	if group != nil && all(pool.Hosts, lacks) {
		// A key that no host has is more likely misspelt than missing from them all.
		return []string{
			e.host(pool.Hosts[0]).kubectl("get", "--show-labels"),
			e.template(group).kubectl("edit"),
		}
	}
	if i := slices.IndexFunc(pool.Hosts, func(host *infrav1.ByoHost) bool { return isFree(host) && lacks(host) }); i >= 0 {
		// Where a host stands is for a person to say.
		return []string{e.host(pool.Hosts[i]).kubectl("label", "--overwrite", key+"=VALUE")}
	}
	given[key] = cmp.Or(domainOf(group, pool, key), given[key], "VALUE")
	return []string{e.enrol(it.namespace, pool.Hosts, given)}
}

// domainOf returns the value of a topology's label on the hosts that a group holds, or "".
func domainOf(group *survey.Group, pool pools.Pool, key string) string {
	for _, host := range pool.Hosts {
		if group != nil && host.Spec.Claim != nil && !host.Releasing() && host.Spec.Claim.Requester() == pools.RequesterOf(group.Group) {
			return host.Labels[key]
		}
	}
	return ""
}

// fitting returns the hosts that the group's Machines could be given, were they free.
func fitting(group *survey.Group) []*infrav1.ByoHost {
	if group.Pool == nil {
		return nil
	}
	return group.Pool.Fitting(group.Requirements())
}

// all reports whether there are hosts, and each passes a test.
func all(hosts []*infrav1.ByoHost, passes func(*infrav1.ByoHost) bool) bool {
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, func(host *infrav1.ByoHost) bool { return !passes(host) })
}

func isFree(host *infrav1.ByoHost) bool { return hoststate.Of(host).Free }

// hasNoHost reports whether the group's selector is known to match no host.
func hasNoHost(group *survey.Group) bool {
	counts := group.HostCounts()
	return counts != nil && counts.Matching == 0
}
