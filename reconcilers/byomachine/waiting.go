package byomachine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/hoststate"
	"github.com/fromzero-dev/fromzero/internal/kube/lookup"
	"github.com/fromzero-dev/fromzero/internal/pools"
)

const (
	// hostField indexes machines by the name of the host that they chose.
	hostField = "chosenHost"
	// No host can have these names. noHost is for each machine without one, and refused for each that has looked and
	// found none. That one still waits once it has recorded a choice, since the write to the host may fail.
	noHost, refused = "<none>", "<refused>"

	// topologyField indexes the templates that have a topology.
	topologyField = "hasTopology"

	// claimPriority puts claims before the longer work of joining, so that in a burst the supply and each
	// machine's fate are known first.
	claimPriority = 10
	// usualPriority is for every retry, which would otherwise keep the priority of its first pass. Machines that poll for a
	// host would then starve the one whose turn it is, and every join.
	usualPriority = 0
	// recountDelay gathers the changes that only alter the wording of a refusal.
	recountDelay = time.Second
	// withheldRetry is for a machine that may not have a host which is free. Other teams' groups have a say in that, and
	// their edits do not wake it.
	withheldRetry = 20 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

func chosenHost(object client.Object) []string {
	byoMachine, _ := object.(*infrav1.ByoMachine)
	host := noHost
	if claim := byoMachine.Spec.Claim; claim != nil {
		host = claim.Host.Name
	}
	if pools.Waits(byoMachine) {
		return []string{host, refused}
	}
	return []string{host}
}

func hasTopology(object client.Object) []string {
	template, _ := object.(*infrav1.ByoMachineTemplate)
	return []string{strconv.FormatBool(template.Spec.Template.Spec.Topology.Key != "")}
}

// gatherRivals gathers what a claim must respect. It reads only what an index finds, so that a claim costs no more in a
// larger fleet.
func (r *reconciler) gatherRivals(ctx context.Context, index *pools.HostIndex, want pools.Want) (*pools.Fleet, error) {
	fleet, err := pools.Owners(ctx, r.Client, index)
	if err != nil {
		return nil, err
	}
	rivals := index.Rivals(want.Namespace)
	var machines infrav1.ByoMachineList
	var templates infrav1.ByoMachineTemplateList
	err = errors.Join(
		r.Client.List(ctx, &machines, rivals, client.MatchingFields{hostField: refused}, client.UnsafeDisableDeepCopy),
		r.Client.List(ctx, &templates, rivals, client.MatchingFields{topologyField: "true"}, client.UnsafeDisableDeepCopy),
	)
	if err != nil {
		return nil, fmt.Errorf("listing who else wants a host: %w", err)
	}
	keys := sets.New[string]()
	for i := range templates.Items {
		keys.Insert(templates.Items[i].Spec.Template.Spec.Topology.Key)
	}
	fleet.TopologyKeys = sets.List(keys)
	return fleet, fleet.AddWaiting(ctx, r.Client, machines.Items)
}

func (r *reconciler) onHost(ctx context.Context, namespace, host string) []ctrl.Request {
	return lookup.Requests(ctx, r.Client, &infrav1.ByoMachineList{}, client.InNamespace(namespace), client.MatchingFields{hostField: host})
}

// ofHost finds the machines that have chosen a host, and the one that it is claimed for.
func (r *reconciler) ofHost(ctx context.Context, object client.Object) []ctrl.Request {
	requests := r.onHost(ctx, metav1.NamespaceAll, object.GetName())
	if host, ok := object.(*infrav1.ByoHost); ok && host.Claimed() {
		claim := host.Claimant()
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: claim.Namespace, Name: claim.ByoMachine}})
	}
	return requests
}

// wakeRefused misses no machine that has yet to record its refusal: that write wakes it.
func (r *reconciler) wakeRefused(ctx context.Context, change pools.Change, q queue) {
	if !change.AffectsPlacement() {
		return
	}
	delay := recountDelay
	if change.After != nil && hoststate.Of(change.After).Free {
		delay = 0
	}
	for _, request := range r.onHost(ctx, change.Namespace(), refused) {
		q.AddAfter(request, delay)
	}
}

// claimsFirst moves a machine without a host up the queue.
func claimsFirst() handler.EventHandler {
	raise := func(object client.Object, q queue) {
		if ranked, ok := q.(priorityqueue.PriorityQueue[ctrl.Request]); ok && slices.Equal(chosenHost(object), []string{noHost}) {
			ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(claimPriority)},
				ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { raise(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { raise(e.ObjectNew, q) },
	}
}
