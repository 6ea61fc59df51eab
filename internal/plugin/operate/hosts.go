package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
)

// Hosts acts on the hosts of one namespace.
type Hosts struct {
	Client    client.Client
	Namespace string
	// Say is told each step.
	Say func(host, news string)
}

func (h Hosts) get(ctx context.Context, name string) (*infrav1.ByoHost, error) {
	host := &infrav1.ByoHost{}
	err := h.Client.Get(ctx, client.ObjectKey{Namespace: h.Namespace, Name: name}, host)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w in namespace %q", err, h.Namespace)
	}
	return host, explain(err)
}

// each does nothing unless every host exists and passes the check, so that a slip in the last name does
// not leave the job half done.
func (h Hosts) each(ctx context.Context, names []string, check, act func(*infrav1.ByoHost) error) error {
	hosts := make([]*infrav1.ByoHost, len(names))
	for i, name := range names {
		var err error
		if hosts[i], err = h.get(ctx, name); err != nil {
			return err
		}
		if err := check(hosts[i]); err != nil {
			return err
		}
	}
	for _, host := range hosts {
		if err := act(host); err != nil {
			return err
		}
	}
	return nil
}

// Select returns the given names once each, or else those of the hosts that a selector picks.
func (h Hosts) Select(ctx context.Context, given []string, selector string) (names []string, err error) {
	for _, name := range given {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if selector == "" {
		return names, nil
	}
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	var hosts infrav1.ByoHostList
	if err := h.Client.List(ctx, &hosts, client.InNamespace(h.Namespace), client.MatchingLabelsSelector{Selector: parsed}); err != nil {
		return nil, explain(err)
	} else if len(hosts.Items) == 0 {
		return nil, fmt.Errorf("no host in namespace %q matches %s", h.Namespace, selector)
	}
	for _, host := range hosts.Items {
		names = append(names, host.Name)
	}
	return names, nil
}

// patch sends only what an edit changes, so it cannot conflict with the manager or the agent.
func (h Hosts) patch(ctx context.Context, host *infrav1.ByoHost, edit func(*infrav1.ByoHost), options ...client.PatchOption) error {
	before := host.DeepCopy()
	edit(host)
	return h.Client.Patch(ctx, host, client.MergeFrom(before), options...)
}

func setAnnotation(host *infrav1.ByoHost, key, value string) {
	metav1.SetMetaDataAnnotation(&host.ObjectMeta, key, value)
}

// await returns the host as it was last read.
func (h Hosts) await(ctx context.Context, name string, done func(*infrav1.ByoHost) (bool, error)) (*infrav1.ByoHost, error) {
	last := &infrav1.ByoHost{}
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		host, err := h.get(ctx, name)
		if err != nil {
			return false, cmp.Or(ctx.Err(), err)
		}
		last = host
		return done(host)
	})
	return last, err
}

func (h Hosts) sayUnless(err error, host, news string) error {
	if err == nil {
		h.Say(host, news)
	}
	return err
}

func anyHost(*infrav1.ByoHost) error { return nil }

// Cordon keeps hosts from being claimed, or lets them be again.
func (h Hosts) Cordon(ctx context.Context, names []string, cordoned bool) error {
	return h.each(ctx, names, anyHost, func(host *infrav1.ByoHost) error { return h.cordon(ctx, host, cordoned) })
}

func (h Hosts) cordon(ctx context.Context, host *infrav1.ByoHost, cordoned bool) error {
	news := "uncordoned"
	if cordoned {
		news = "cordoned"
	}
	if host.Spec.Cordoned == cordoned {
		h.Say(host.Name, "already "+news)
		return nil
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"cordoned":%t}}`, cordoned))
	if err := h.Client.Patch(ctx, host, patch); err != nil {
		return err
	}
	h.Say(host.Name, news)
	return nil
}

// Remeasure drops all that the manager remembers of hosts' capacity, so that their next reports are taken as they come.
func (h Hosts) Remeasure(ctx context.Context, names []string) error {
	return h.each(ctx, names, anyHost, func(host *infrav1.ByoHost) error {
		if err := h.Client.Patch(ctx, host, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"learned":null,"degradedFrom":null}}`))); err != nil {
			return err
		}
		h.Say(host.Name, "remeasured")
		return nil
	})
}

// Drain cordons hosts, and then takes them from their Machines one at a time. With all cordoned first, no
// replacement lands on one that is next. Only force lets it delete a Machine of a control plane.
func (h Hosts) Drain(ctx context.Context, names []string, force bool) error {
	drainable := func(host *infrav1.ByoHost) error {
		_, err := h.machineToDelete(ctx, host, force)
		return err
	}
	if err := h.each(ctx, names, drainable, func(host *infrav1.ByoHost) error { return h.cordon(ctx, host, true) }); err != nil {
		return err
	}
	// The hosts are read again, since one may have been claimed just before its cordon.
	return h.each(ctx, names, anyHost, func(host *infrav1.ByoHost) error {
		machine, err := h.machineToDelete(ctx, host, force)
		if err != nil {
			return err
		}
		if machine != nil {
			if err := h.Client.Delete(ctx, machine, client.Preconditions{UID: &machine.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
			h.Say(host.Name, "is leaving Machine "+machine.Name)
		}
		return h.awaitRelease(ctx, host.Name)
	})
}

// machineToDelete returns nil if the host has no Machine, or one that is already going.
func (h Hosts) machineToDelete(ctx context.Context, host *infrav1.ByoHost, force bool) (*clusterv1.Machine, error) {
	if host.HeldByEarlierProvider() {
		return nil, fmt.Errorf("host %s is held by ByoMachine %s of an earlier provider; delete its Machine yourself",
			host.Name, host.Labels[infrav1.AttachedByoMachineLabel])
	}
	claim := host.Spec.Claim
	if claim == nil || host.Releasing() {
		return nil, nil
	}
	byoMachine, err := lookup.Find[infrav1.ByoMachine](ctx, h.Client, client.ObjectKey{Namespace: claim.Namespace, Name: claim.ByoMachine})
	if !lifecycle.Holds(byoMachine, host) {
		return nil, err
	}
	machine, err := lookup.Find[clusterv1.Machine](ctx, h.Client, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Machine})
	if machine == nil || !machine.DeletionTimestamp.IsZero() || machine.Spec.InfrastructureRef.Name != claim.ByoMachine {
		return nil, err
	}
	if _, ok := machine.Labels[clusterv1.MachineControlPlaneLabel]; ok && !force {
		return nil, fmt.Errorf("host %s runs the control plane of cluster %s; pass --force if the other members can keep etcd's quorum", host.Name, claim.Cluster)
	}
	return machine, nil
}

func (h Hosts) awaitRelease(ctx context.Context, name string) error {
	var news string
	_, err := h.await(ctx, name, func(host *infrav1.ByoHost) (bool, error) {
		available := host.Status.Conditions.Get(infrav1.AvailableCondition)
		switch {
		case host.Spec.Claim == nil:
			return true, nil
		case host.Status.State == infrav1.HostQuarantined:
			return false, fmt.Errorf("host %s is quarantined: %s", name, available.Message)
		case host.Releasing() && host.Status.State == infrav1.HostReleasing && available.Message != news:
			news = available.Message
			h.Say(name, "is "+news)
		}
		return false, nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("host %s is not released yet; its release goes on, and kubectl fromzero doctor says what it waits for", name)
	} else if err != nil {
		return err
	}
	h.Say(name, "drained")
	return nil
}

// Forget deletes hosts, which ends their access.
func (h Hosts) Forget(ctx context.Context, names []string) error {
	return h.each(ctx, names, forgettable, func(listed *infrav1.ByoHost) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			host, err := h.get(ctx, listed.Name)
			if err == nil {
				err = forgettable(host)
			}
			if err == nil {
				err = h.Client.Delete(ctx, host, client.Preconditions{ResourceVersion: &host.ResourceVersion})
			}
			if err != nil {
				return err
			}
			news := "forgotten"
			if host.Releasing() && host.ClaimPhase() != infrav1.ClaimReleased {
				news += "; it had not cleaned itself, so kubelet may still run there"
			}
			h.Say(host.Name, news)
			return nil
		})
	})
}

// forgettable says what the admission policy would, before any host is deleted, and with the way on.
func forgettable(host *infrav1.ByoHost) error {
	if host.HeldByEarlierProvider() || host.Spec.Claim != nil && !host.Releasing() {
		return fmt.Errorf("host %s is claimed; first run: kubectl fromzero host drain %s -n %s", host.Name, host.Name, host.Namespace)
	}
	return nil
}
