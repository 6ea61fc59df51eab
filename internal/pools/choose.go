package pools

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/allocate"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/placement"
)

// choiceLife ends a choice whose write neither landed nor was refused. The host's next version ends it sooner: that is
// either the claim, or a write that makes the claim fail.
const choiceLife = time.Minute

// AnyFree reports whether any host that fits a want is free. If none is, it does not matter who else waits.
func (x *HostIndex) AnyFree(want Want) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.candidates(want.Namespace, want.Demand).entries, func(e *entry) bool { return e.Verdict.Free })
}

// Choose returns the host that a machine may claim now, or nil. Then contested says whether other machines are about to
// take hosts, which they may fail to do with no event to say so.
func (f *Fleet) Choose(want Want) (host *infrav1.ByoHost, contested bool) {
	f.addWaiting(want)
	f.ask(func(fleet *view) {
		claims := fleet.Claims()
		if e := claims[want.Machine.Key]; e != nil {
			f.index.choose(e, want)
			host = e.ByoHost
			return
		}
		chosen := func(e *entry) bool { return e.Choice.Holds(fleet.Now) }
		contested = len(claims) > 0 || slices.ContainsFunc(f.groupOf(want).Hosts, chosen)
	})
	return host, contested
}

// ChooseAgain is for a choice that was recorded earlier, perhaps by another leader. It is false if that is now forbidden.
//
// It fails with a conflict for as long as the claim could not be counted while it is written. The index ends a choice
// when it learns of another version of the host, and holds only one machine's.
func (f *Fleet) ChooseAgain(want Want, host *infrav1.ByoHost) (kept bool, err error) {
	group := f.groupOf(want)
	f.ask(func(fleet *view) {
		switch e := f.index.entryOf(host); {
		case e == nil || e.ResourceVersion != host.ResourceVersion:
			err = conflict(host, "the cache has another version")
		case e.Choice.Holds(fleet.Now) && e.Choice.Machine != want.Machine.Key:
			err = conflict(host, "another machine is claiming it")
		case e.Choice.Holds(fleet.Now):
			kept = true
		case fleet.Withheld(group)(e) == hoststate.Reason{}:
			f.index.choose(e, want)
			kept = true
		}
	})
	return kept, err
}

func conflict(host *infrav1.ByoHost, cause string) error {
	return apierrors.NewConflict(infrav1.GroupVersion.WithResource("byohosts").GroupResource(), host.Name, errors.New(cause))
}

func (x *HostIndex) choose(e *entry, want Want) {
	x.version++
	x.forgetMachine(e, e.Choice.Machine)
	e.Choice = allocate.Choice{User: want.User, Machine: want.Machine.Key, Until: x.Clock.Now().Add(choiceLife)}
	x.noteMachine(e, want.Machine.Key)
}

// DropChoice is for a claim that is known not to have been written.
func (x *HostIndex) DropChoice(host *infrav1.ByoHost) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e := x.entryOf(host); e != nil && e.ResourceVersion == host.ResourceVersion {
		x.version++
		x.forgetMachine(e, e.Choice.Machine)
		e.Choice = allocate.Choice{}
		clear(x.refusals)
	}
}

// Refusal words why Choose has no host.
func (f *Fleet) Refusal(want Want) (refusal string) {
	group, x := f.groupOf(want), f.index
	f.ask(func(fleet *view) {
		key := refusalKey{want.User, want.Demand.Key()}
		if x.refusals[key] == "" {
			x.refusals[key] = x.refuse(fleet, group, labels.Everything())
		}
		refusal = x.refusals[key]
	})
	return refusal
}

// refuse counts some of the hosts that a group's namespace reaches, by why the group may not have them.
func (x *HostIndex) refuse(fleet *view, group *allocate.Group, among labels.Selector) string {
	withheld, hosts := fleet.Withheld(group), hostsOf(x.labelIndex.selected(group.Namespace, among))
	counts := placement.Refuse(group.Demand, hosts, func(host *infrav1.ByoHost) hoststate.Reason { return withheld(x.entryOf(host)) })
	refusal := counts.String()
	if group.Topology.Required {
		refusal += "; all its hosts must be in one " + group.Topology.Key
	}
	return refusal + describeEarmarks(group.Requester, hosts)
}

func describeEarmarks(requester infrav1.Requester, hosts []*infrav1.ByoHost) string {
	earmarked := slices.DeleteFunc(hosts, func(host *infrav1.ByoHost) bool {
		return host.Spec.Earmark == nil || host.Spec.Earmark.For != requester
	})
	if len(earmarked) == 0 {
		return ""
	}
	return fmt.Sprintf("; taking %d back from interruptible Machines", len(earmarked))
}

// holderOf returns the ByoMachine whose claim a host has, unless that is ending. The word of a host that the machine
// could not have claimed does not count.
func holderOf(host *infrav1.ByoHost) client.ObjectKey {
	if host == nil || host.Spec.Claim == nil || host.Releasing() || !claimstate.MayClaim(host.Spec.Claim.Namespace, host) {
		return client.ObjectKey{}
	}
	return client.ObjectKey{Namespace: host.Spec.Claim.Namespace, Name: host.Spec.Claim.ByoMachine}
}

// hostOf returns the host that a ByoMachine holds or is claiming, or nil. It is read off the hosts, so that one being
// claimed is never both gone from the supply and still wanted.
func (x *HostIndex) hostOf(machine client.ObjectKey) *entry {
	e := x.byMachine[machine]
	if e == nil || holderOf(e.ByoHost) != machine && !e.Choice.Holds(x.Clock.Now()) {
		return nil
	}
	return e
}

func (x *HostIndex) noteMachine(e *entry, machine client.ObjectKey) {
	if machine.Name != "" {
		x.byMachine[machine] = e
	}
}

func (x *HostIndex) forgetMachine(e *entry, machine client.ObjectKey) {
	if x.byMachine[machine] == e {
		delete(x.byMachine, machine)
	}
}
