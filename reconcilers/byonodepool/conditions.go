package byonodepool

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/shapes"
)

const barredByQuota = "its hosts are under a quota that does not list this namespace"

func atMaxSize(pool *infrav1.ByoNodePool) string {
	return fmt.Sprintf("the pool has reached its spec.maxSize of %d", *pool.Spec.MaxSize)
}

func canGrow(pool *infrav1.ByoNodePool, decision shapes.Decision, full bool) infrav1.Condition {
	var shortages []string
	for _, group := range pool.Status.Groups {
		if group.Shortage == "" {
			return infrav1.TrueCondition(infrav1.CanGrowCondition, infrav1.CanGrowReason)
		}
		shortages = append(shortages, group.Name+": "+group.Shortage)
	}
	hasHosts := slices.ContainsFunc(decision.Groups, func(group shapes.Group) bool { return len(group.Hosts) > 0 })
	switch {
	case full:
		return infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.AtMaxSizeReason, atMaxSize(pool))
	case !hasHosts && decision.Barred:
		return infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.PoolEmptyReason, barredByQuota)
	case len(shortages) == 0:
		return infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.PoolEmptyReason,
			"the pool has no group; it needs a host, in this namespace or shared, that matches its selector")
	case !hasHosts:
		return infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.PoolEmptyReason,
			"the pool has no host any more; its Nodes stay until they are idle, and it gets no other until a host matches its selector")
	}
	return infrav1.FalseCondition(infrav1.CanGrowCondition, infrav1.HostsUnavailableReason, strings.Join(shortages, ". "))
}

// hostsGrouped counts hosts and names none, since the reader may have no right to list them.
func hostsGrouped(leftOut []shapes.LeftOut) infrav1.Condition {
	if len(leftOut) == 0 {
		return infrav1.TrueCondition(infrav1.HostsGroupedCondition, infrav1.HostsGroupedReason)
	}
	counts := map[string]int{}
	for _, host := range leftOut {
		counts[host.Why]++
	}
	var causes []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		causes = append(causes, fmt.Sprintf("%d where %s", counts[why], why))
	}
	return infrav1.FalseCondition(infrav1.HostsGroupedCondition, infrav1.HostsLeftOutReason,
		"hosts in no group: "+strings.Join(causes, ", "))
}

func hostsSplit(unused []string) infrav1.Condition {
	if len(unused) == 0 {
		return infrav1.TrueCondition(infrav1.HostsSplitCondition, infrav1.HostsSplitReason)
	}
	return infrav1.FalseCondition(infrav1.HostsSplitCondition, infrav1.LabelNotUsedReason, "spec.splitBy: "+strings.Join(unused, ". "))
}

func canRollOut(groups []shapes.Group) infrav1.Condition {
	var held []string
	for _, group := range groups {
		if group.Held != "" {
			held = append(held, group.Deployment.Name+" "+group.Held)
		}
	}
	if len(held) == 0 {
		return infrav1.TrueCondition(infrav1.CanRollOutCondition, infrav1.CanRollOutReason)
	}
	return infrav1.FalseCondition(infrav1.CanRollOutCondition, infrav1.RolloutHeldReason, strings.Join(held, ", and ")+
		"; such a group keeps its Nodes until it can replace them all: bring its hosts back, upgrade their kubelets, or enrol others")
}
