// Package byomachine gives each ByoMachine a host, sees that host become a Node, and gives it back.
package byomachine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/controllers/external"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/claims"
	"github.com/fromzero-dev/fromzero/internal/lifecycle"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byomachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=byomachines/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines;machinedrainrules,verbs=get;list;watch

// Options are the reconciler's settings.
type Options struct {
	// CleanupTimeout is how long a deleted machine waits for its host to report itself clean.
	CleanupTimeout time.Duration
	// JoinTimeout is how long a host has to register its Node.
	JoinTimeout time.Duration
	// GPUTimeout is how long a Node has to offer its GPUs.
	GPUTimeout time.Duration
	// SettleTime is how long a Node is Ready before what it offers is recorded.
	SettleTime time.Duration
	// WakeTimeout is how long a host that is switched on has to send a heartbeat.
	WakeTimeout time.Duration
}

type reconciler struct {
	client     client.Client
	live       client.Reader
	observer   *claims.Observer
	clusters   clustercache.ClusterCache
	hosts      pools.HostSource
	controller controller.Controller
	installers external.ObjectTracker
	recent     workload.Recent
	events     events.EventRecorder
}

// wait is how an action says what holds it up. It becomes the Ready condition, in place of the decision's words.
type wait struct {
	reason, message string
	// retry is set only where no event will tell us that the wait is over.
	retry time.Duration
}

func (w wait) Error() string { return w.message }

// errNextPass ends a pass with no word in the status, when a write is about to bring another.
var errNextPass = errors.New("the machine is left to the next pass")

func (r *reconciler) Reconcile(ctx context.Context, byoMachine *infrav1.ByoMachine) (ctrl.Result, error) {
	s, err := r.observer.ForMachine(ctx, client.ObjectKeyFromObject(byoMachine))
	if err != nil {
		return ctrl.Result{}, r.reportFailure(ctx, byoMachine, err)
	} else if s == nil {
		return ctrl.Result{}, nil
	}
	outcome := r.act(ctx, s)
	if errors.Is(outcome, errNextPass) || outcome == nil && s.Wait == lifecycle.NoWait {
		return ctrl.Result{}, nil // What the action changed brings the next pass.
	}
	return r.report(ctx, s, outcome)
}

// act does what internal/lifecycle asks. The actions stand in the order in which a claim meets them.
func (r *reconciler) act(ctx context.Context, s *claims.Step) error {
	switch s.Action {
	case lifecycle.NoAction:
		return nil
	case lifecycle.ClaimHost:
		return r.claimHost(ctx, s)
	case lifecycle.CancelClaim:
		return r.cancelClaim(ctx, s)
	case lifecycle.AdoptHost:
		return r.adoptHost(ctx, s)
	case lifecycle.RecordHost:
		return r.recordHost(ctx, s)
	case lifecycle.DeleteNode:
		return s.DeleteNode(ctx)
	case lifecycle.OfferCredentials:
		return r.offerCredentials(ctx, s)
	case lifecycle.FinishJoin:
		return r.finishJoin(ctx, s)
	case lifecycle.ReconcileNode:
		return r.reconcileNode(ctx, s)
	case lifecycle.ConfirmGPUs:
		return r.confirmGPUs(ctx, s)
	case lifecycle.FlagGPUs:
		return r.flagGPUs(ctx, s)
	case lifecycle.SetHostAside:
		return r.setAside(ctx, s)
	case lifecycle.Withdraw:
		return r.withdraw(ctx, s)
	case lifecycle.DrainAndRelease:
		return r.drainAndRelease(ctx, s)
	case lifecycle.Release:
		return s.Release(ctx)
	case lifecycle.RevokeCredentials:
		return revokeCredentials(ctx, s)
	case lifecycle.RemoveFinalizer:
		return r.removeFinalizer(ctx, s)
	default:
		return fmt.Errorf("the state %s asks for %s, which a machine cannot do", s.State, s.Action)
	}
}
