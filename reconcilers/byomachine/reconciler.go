// Package byomachine gives each ByoMachine a host, sees that host become a Node, and gives it back.
package byomachine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/cluster-api/controllers/external"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/claimstate"
	"github.com/fromzero-dev/fromzero/internal/kube/write"
	"github.com/fromzero-dev/fromzero/internal/provider"
	"github.com/fromzero-dev/fromzero/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byomachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byomachines/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines;machinedrainrules,verbs=get;list;watch

type reconciler struct {
	provider.Env

	observer   *claims.Observer
	controller controller.Controller
	installers external.ObjectTracker
	recent     workload.Recent
	trials     workload.Trials
	rewordings *rewordings
}

// New returns the reconciler with no watches, for a caller that tells it of changes itself.
func New(ctx context.Context, env provider.Env) (reconcile.Reconciler, error) {
	r, err := newReconciler(ctx, env)
	return write.Reconciler(env.Client, r), err
}

func newReconciler(ctx context.Context, env provider.Env) (r *reconciler, err error) {
	r = &reconciler{Env: env, recent: workload.NewRecent(env.Clock), rewordings: newRewordings()}
	r.observer, err = claims.NewObserver(ctx, env, "byomachine", r.watchCluster)
	return r, errors.Join(err,
		env.Indexer.IndexField(ctx, &infrav1.ByoMachine{}, hostField, chosenHost),
		env.Indexer.IndexField(ctx, &infrav1.ByoMachineTemplate{}, topologyField, hasTopology))
}

// wait is how an action says what holds it up. It becomes the Ready condition, in place of the decision's words.
type wait struct {
	reason, message string
	// retry is set only where no event will tell us that the wait is over.
	retry time.Duration
}

func (w wait) Error() string { return w.message }

// errSkipStatus ends a pass with no word in the status, when a write is about to bring another.
var errSkipStatus = errors.New("the machine is left to the next pass")

func (r *reconciler) Reconcile(ctx context.Context, byoMachine *infrav1.ByoMachine) (ctrl.Result, error) {
	s, err := r.observer.ForMachine(ctx, client.ObjectKeyFromObject(byoMachine))
	if err != nil {
		return ctrl.Result{}, r.reportFailure(ctx, byoMachine, err)
	} else if s == nil {
		return ctrl.Result{}, nil
	}
	if err := withdrawNotice(ctx, s); err != nil {
		return r.report(ctx, s, err)
	}
	outcome := r.act(ctx, s)
	if errors.Is(outcome, errSkipStatus) || outcome == nil && s.Action.Once() {
		return ctrl.Result{}, nil // What the action changed brings the next pass.
	}
	return r.report(ctx, s, outcome)
}

// act does what internal/claimstate asks. The actions stand in the order in which a claim meets them.
func (r *reconciler) act(ctx context.Context, s *claims.Step) error {
	switch s.Action {
	case claimstate.NoAction:
		return nil
	case claimstate.ClaimHost:
		return r.claimHost(ctx, s)
	case claimstate.CancelClaim:
		return r.cancelClaim(ctx, s)
	case claimstate.AdoptHost:
		return r.adoptHost(ctx, s)
	case claimstate.RecordHost:
		return r.recordHost(ctx, s)
	case claimstate.DeleteNode:
		return s.DeleteNode(ctx)
	case claimstate.OfferCredentials:
		return r.offerCredentials(ctx, s)
	case claimstate.FinishJoin:
		return r.finishJoin(ctx, s)
	case claimstate.ReconcileNode:
		return r.reconcileNode(ctx, s)
	case claimstate.ConfirmGPUs:
		return r.confirmGPUs(ctx, s)
	case claimstate.FlagGPUs:
		return r.flagGPUs(ctx, s)
	case claimstate.RecordFault:
		return r.recordFault(ctx, s)
	case claimstate.GiveNotice:
		return r.giveNotice(ctx, s)
	case claimstate.GiveWay:
		return r.giveWay(ctx, s)
	case claimstate.SetHostAside:
		return r.setAside(ctx, s)
	case claimstate.Withdraw:
		return r.withdraw(ctx, s)
	case claimstate.DrainAndRelease:
		return r.drainAndRelease(ctx, s)
	case claimstate.Release:
		return r.release(ctx, s)
	case claimstate.RevokeCredentials:
		return s.RevokeCredentials(ctx)
	case claimstate.RemoveFinalizer:
		return r.removeFinalizer(ctx, s)
	default:
		return fmt.Errorf("the state %s asks for %s, which a machine cannot do", s.State, s.Action)
	}
}
