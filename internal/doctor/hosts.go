package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/certrequest"
	"github.com/fromzero-dev/fromzero/internal/doctor/survey"
	"github.com/fromzero-dev/fromzero/internal/placement"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

// checkPools finds a group that can have no host at all. A pool that is all in use is no fault until
// something waits for it.
func checkPools(e exam) []Finding {
	var findings []Finding
	for _, group := range e.Groups {
		if group.Pool == nil || !group.Autoscaled() {
			continue
		}
		promise := group.Promise()
		fitting := group.Pool.Fitting(promise)
		serves := func(host *infrav1.ByoHost) bool {
			return placement.Free(host) || host.Spec.Claim != nil || host.HeldByEarlierProvider()
		}
		switch it := e.group(group); {
		case group.Pool.Fault != nil:
			template := e.management().object(infrav1.ByoMachineTemplateKind, group.Sources.Byo)
			findings = append(findings, template.problem("BadHostSelector", group.Pool.Fault.Error(), template.kubectl("edit")))
		case len(fitting) == 0:
			findings = append(findings, it.problem("EmptyPool", e.whyNoHost(group), e.enrolFor(group)))
		case !slices.ContainsFunc(fitting, serves):
			command := e.enrolFor(group)
			if i := slices.IndexFunc(fitting, func(host *infrav1.ByoHost) bool { return host.Spec.Cordoned }); i >= 0 {
				command = e.host(fitting[i]).plugin("host", "uncordon", fitting[i].Name)
			}
			findings = append(findings, it.problem("NoFreeHost", e.whyNoHost(group), command))
		}
	}
	return findings
}

// whyNoHost is what a Machine of the group would be told.
func (e exam) whyNoHost(group *survey.Group) string {
	demand, err := placement.NewDemand(group.Sources.Byo.Spec.Template.Spec, group.Promise())
	if err != nil {
		return err.Error()
	}
	return placement.Refuse(demand.For(group.Template.Spec), pools.NewRoster(e.Hosts).Hosts(group.Namespace)).String()
}

func (e exam) enrolFor(group *survey.Group) string {
	return enrol(e.group(group), group.Sources.Byo.Spec.Template.Spec.Selector)
}

// enrol returns the command that enrols a host which the selector would match.
func enrol(beside subject, selector *metav1.LabelSelector) string {
	if selector == nil || len(selector.MatchLabels) == 0 {
		return beside.plugin("enrol")
	}
	return beside.plugin("enrol", "--label", capacity.FormatLabels(selector.MatchLabels))
}

func checkEnrolment(e exam) []Finding {
	var findings []Finding
	for i := range e.BootstrapConfigs {
		config := &e.BootstrapConfigs[i]
		ready := config.Status.Conditions.Get(infrav1.ReadyCondition)
		if it := e.management().object(infrav1.BootstrapKubeconfigKind, config); !config.ForMachine() &&
			ready.Status == metav1.ConditionFalse && ready.Reason != infrav1.NoAPIServerReason {
			findings = append(findings, it.problem(reasonOf(ready), messageOf(ready), it.kubectl("edit")))
		}
	}
	for i := range e.CertificateRequests {
		findings = append(findings, e.checkRequest(&e.CertificateRequests[i])...)
	}
	return findings
}

func (e exam) checkRequest(csr *certificatesv1.CertificateSigningRequest) []Finding {
	request, err := certrequest.Parse(csr)
	if err != nil {
		return nil
	}
	host, isHost := strings.CutPrefix(request.Subject.CommonName, infrav1.HostUserPrefix)
	namespace := cmp.Or(csr.Annotations[infrav1.EnrolNamespaceAnnotation], e.Namespace)
	if !isHost || len(csr.Status.Certificate) > 0 || e.Namespace != "" && namespace != e.Namespace {
		return nil
	}
	it, waited := e.management().object("CertificateSigningRequest", csr), e.waitedSince(csr.CreationTimestamp.Time)
	if certrequest.Pending(csr) {
		return []Finding{it.finding(waited, "AwaitingApproval", fmt.Sprintf("%s asks to enrol host %q; approve it if that host is yours", csr.Spec.Username, host),
			it.cluster.kubectl("certificate", "approve", csr.Name))}
	}
	for _, condition := range csr.Status.Conditions {
		if condition.Type != certificatesv1.CertificateApproved {
			// Whoever asked may be a stranger, and the pool is none the worse.
			return []Finding{it.finding(Warning, "EnrolmentDenied", fmt.Sprintf("host %q was refused: %s", host, condition.Message), it.kubectl("describe"))}
		}
	}
	return []Finding{it.finding(waited, "CertificateNotIssued",
		fmt.Sprintf("host %q is approved, but the management cluster has not signed its certificate; some managed clusters never do", host), it.kubectl("describe"))}
}

func (e exam) host(host *infrav1.ByoHost) subject { return e.management().object("ByoHost", host) }

// ordinary are the reasons for which a condition is false in the life of a sound host.
var ordinary = []string{
	infrav1.NotPausedReason, infrav1.WaitingForMachineRefReason, infrav1.BootstrapDataUnavailableReason, infrav1.NodeAbsentReason,
	string(infrav1.HostJoining), string(infrav1.HostInUse), string(infrav1.HostCordoned),
	// AgentConnected and spec.setAside say these better.
	string(infrav1.HostUnreachable), string(infrav1.HostSetAside),
}

func checkHosts(e exam) []Finding {
	var findings []Finding
	for i := range e.Hosts {
		host := &e.Hosts[i]
		inPool := func(group *survey.Group) bool {
			return group.Pool != nil && slices.ContainsFunc(group.Pool.Hosts, func(h *infrav1.ByoHost) bool { return h.UID == host.UID })
		}
		if e.Group == "" || slices.ContainsFunc(e.Groups, inPool) {
			findings = append(findings, e.checkHost(host)...)
		}
	}
	return findings
}

func (e exam) checkHost(host *infrav1.ByoHost) []Finding {
	it := e.host(host)
	var findings []Finding
	if fault := cleanupLoop(host); fault != "" {
		findings = append(findings, it.problem("CleanupLoop", fault+"; an earlier provider's agent does this, so replace it with Fromzero's", agentLog(host.Name)))
	}
	aside := ptr.Deref(host.Spec.SetAside, infrav1.SetAside{})
	if aside.Reason != "" {
		findings = append(findings, it.problem(aside.Reason, "it is set aside, and can be tried again once this is mended: "+aside.Message,
			agentLog(host.Name), it.kubectl("patch", "--type=merge", "-p", `{"spec":{"setAside":null}}`)))
	}
	if refusal := host.Status.Renewal.Refusal; refusal != "" {
		findings = append(findings, it.finding(Warning, "RenewalRefused", "it loses its access when its certificate expires: "+refusal, agentLog(host.Name)))
	}
	for _, condition := range host.Status.Conditions {
		switch {
		case condition.Status != metav1.ConditionFalse || slices.Contains(ordinary, condition.Reason):
		case reasonOf(condition) == aside.Reason:
		case condition.Reason == string(infrav1.HostReleasing):
			findings = append(findings, it.finding(e.waitedSince(releaseStart(host).Time), condition.Reason, condition.Message, agentLog(host.Name)))
		case condition.Reason == infrav1.HeartbeatTimeoutReason && host.Spec.Cordoned && host.Spec.Claim == nil:
			// It is down for maintenance.
		case condition.Reason == infrav1.HeartbeatTimeoutReason:
			findings = append(findings, it.problem(condition.Reason, condition.Message,
				onHost(host.Name, "systemctl", "restart", "byoh-hostagent"), agentLog(host.Name)))
		case condition.Reason == infrav1.TrustStoreOverwrittenReason:
			findings = append(findings, it.problem(condition.Reason, condition.Message, onHost(host.Name, "update-ca-certificates", "--fresh")))
		default:
			findings = append(findings, it.problem(reasonOf(condition), messageOf(condition), agentLog(host.Name)))
		}
	}
	return findings
}

func releaseStart(host *infrav1.ByoHost) metav1.Time {
	if host.Releasing() {
		return *host.Spec.Claim.ReleasingSince
	}
	return host.Status.Conditions.Get(infrav1.AvailableCondition).LastTransitionTime
}

// cleanupLoop recognises either half of an agent's cycle of joining and cleaning up.
func cleanupLoop(host *infrav1.ByoHost) string {
	bootstrapped := host.Status.Conditions.Get(infrav1.NodeBootstrapSucceededCondition)
	claimed := host.Spec.Claim != nil || host.Status.MachineRef != nil || host.HeldByEarlierProvider()
	switch {
	case host.Status.Progress.ClaimID != "":
		// Only our agent reports progress, and it works to a claim's ID.
	case !claimed && bootstrapped.IsTrue():
		return "it says that it is a Node, and no Machine has claimed it"
	case claimed && !host.Releasing() && bootstrapped.Reason == infrav1.NodeAbsentReason:
		return "it has cleaned itself while a Machine still claims it"
	}
	return ""
}

// Earlier providers left a condition's reason and message out.
func reasonOf(condition infrav1.Condition) string {
	return cmp.Or(condition.Reason, "Not"+condition.Type)
}
func messageOf(condition infrav1.Condition) string {
	return cmp.Or(condition.Message, condition.Type+" is false")
}
