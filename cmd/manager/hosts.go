package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fromzero-dev/fromzero/internal/workload"
	"github.com/fromzero-dev/fromzero/reconcilers/bootstrapkubeconfig"
	"github.com/fromzero-dev/fromzero/reconcilers/byocluster"
	"github.com/fromzero-dev/fromzero/reconcilers/byocontrolplane"
	"github.com/fromzero-dev/fromzero/reconcilers/byohost"
	"github.com/fromzero-dev/fromzero/reconcilers/byomachine"
	"github.com/fromzero-dev/fromzero/reconcilers/hostcsr"
	"github.com/fromzero-dev/fromzero/webhooks"
)

// hostOptions are the settings of the BYOH provider.
type hostOptions struct {
	heartbeatTimeout time.Duration
	cleanupTimeout   time.Duration
	manualApproval   bool
}

func (o *hostOptions) addFlags(fs *pflag.FlagSet) {
	fs.DurationVar(&o.heartbeatTimeout, "host-heartbeat-timeout", 2*time.Minute,
		"How long a renewal of its Lease keeps a host alive.")
	fs.DurationVar(&o.cleanupTimeout, "host-cleanup-timeout", 5*time.Minute,
		"How long a deleted Machine waits for its host to be clean. After that the host is quarantined.")
	fs.BoolVar(&o.manualApproval, "manual-csr-approval", os.Getenv("MANUAL_CSR_APPROVAL") == "enable",
		"Leave the approval of hosts' certificate requests to a person. MANUAL_CSR_APPROVAL=enable does the same.")
}

func (o *hostOptions) setup(ctx context.Context, mgr ctrl.Manager) error {
	if o.heartbeatTimeout <= 0 || o.cleanupTimeout <= 0 {
		return errors.New("--host-heartbeat-timeout and --host-cleanup-timeout must be above zero")
	}
	clusters, err := workload.Connect(ctx, mgr)
	if err != nil {
		return err
	}
	webhooks.SetupBootstrapKubeconfig(mgr)
	return errors.Join(
		bootstrapkubeconfig.Setup(mgr, clusters),
		byocluster.Setup(mgr),
		byocontrolplane.Setup(mgr, clusters),
		hostcsr.Setup(mgr, hostcsr.Options{ManualApproval: o.manualApproval}),
		byohost.Setup(ctx, mgr, clusters, byohost.Options{HeartbeatTimeout: o.heartbeatTimeout, CleanupTimeout: o.cleanupTimeout}),
		byomachine.Setup(ctx, mgr, clusters, byomachine.Options{CleanupTimeout: o.cleanupTimeout}),
	)
}
