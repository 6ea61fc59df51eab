package doctor

import (
	"slices"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/placement"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// checkPools finds a group that can have no host at all. A pool that is all in use is no fault until
// something waits for it.
func checkPools(e checker) []Finding {
	var findings []Finding
	for _, group := range e.Groups {
		if group.Pool == nil || !group.Autoscaled() {
			continue
		}
		hosts := fitting(group)
		serves := func(host *infrav1.ByoHost) bool {
			return placement.Free(host) || host.Spec.Claim != nil || host.HeldByEarlierProvider()
		}
		switch it := e.group(group); {
		case group.Pool.Fault != nil:
			template := e.management().object(infrav1.ByoMachineTemplateKind, group.Sources.Byo)
			findings = append(findings, template.problem("BadHostSelector", group.Pool.Fault.Error(), template.kubectl("edit")))
		case len(hosts) == 0:
			findings = append(findings, it.problem("EmptyPool", e.whyNoHost(group), e.enrolFor(group)))
		case !slices.ContainsFunc(hosts, serves):
			command := e.enrolFor(group)
			if i := slices.IndexFunc(hosts, func(host *infrav1.ByoHost) bool { return host.Spec.Cordoned }); i >= 0 {
				command = e.host(hosts[i]).plugin("host", "uncordon", hosts[i].Name)
			}
			findings = append(findings, it.problem("NoFreeHost", e.whyNoHost(group), command))
		}
	}
	return findings
}

// whyNoHost is what a Machine of the group would be told.
func (e checker) whyNoHost(group *survey.Group) string {
	demand, err := placement.NewDemand(group.Sources.Byo.Spec.Template.Spec, group.Requirements())
	if err != nil {
		return err.Error()
	}
	return pools.NewHostIndex(e.Hosts).Refusal(group.Namespace, demand.For(group.Template.Spec))
}

func (e checker) enrolFor(group *survey.Group) string {
	return enrol(e.group(group), group.Sources.Byo.Spec.Template.Spec.Selector)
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
