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
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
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

// Cordon keeps hosts from being claimed, or lets them be again. With no reason, one that was given earlier stays.
func (h Hosts) Cordon(ctx context.Context, names []string, cordoned bool, reason string) error {
	return h.each(ctx, names, anyHost, func(host *infrav1.ByoHost) error { return h.cordon(ctx, host, cordoned, reason) })
}

func (h Hosts) cordon(ctx context.Context, host *infrav1.ByoHost, cordoned bool, reason string) error {
	news := "uncordoned"
	if cordoned {
		news, reason = "cordoned", cmp.Or(reason, host.Spec.CordonReason)
	}
	if host.Spec.Cordoned == cordoned && host.Spec.CordonReason == reason {
		h.Say(host.Name, "already "+news)
		return nil
	}
	return h.sayUnless(h.patch(ctx, host, func(host *infrav1.ByoHost) { host.Spec.Cordoned, host.Spec.CordonReason = cordoned, reason }), host.Name, news)
}

// PrepareReadmission returns a host that is to enrol again, after a reinstall.
func (h Hosts) PrepareReadmission(ctx context.Context, name string) (*infrav1.ByoHost, error) {
	host, err := h.get(ctx, name)
	if err == nil {
		err = forgettable(host)
	}
	if err != nil || !host.Asleep() {
		return host, err
	}
	// Whoever reinstalls it has switched it on, and no token can take the name of a host that counts as asleep.
	return host, h.patch(ctx, host, func(host *infrav1.ByoHost) {
		host.Spec.PowerState = &infrav1.PowerState{Phase: infrav1.PoweredOn, Since: metav1.Now()}
	})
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
			} else if host.Asleep() {
				news += "; it is switched off, and stays so"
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
