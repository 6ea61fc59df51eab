package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fromzero-dev/fromzero/internal/workload"
	"github.com/fromzero-dev/fromzero/reconcilers/bootstrapkubeconfig"
	"github.com/fromzero-dev/fromzero/reconcilers/byocluster"
	"github.com/fromzero-dev/fromzero/reconcilers/byocontrolplane"
	"github.com/fromzero-dev/fromzero/reconcilers/byohost"
	"github.com/fromzero-dev/fromzero/reconcilers/byohostquota"
	"github.com/fromzero-dev/fromzero/reconcilers/byomachine"
	"github.com/fromzero-dev/fromzero/reconcilers/hostcsr"
	"github.com/fromzero-dev/fromzero/reconcilers/k8sinstallerconfig"
	"github.com/fromzero-dev/fromzero/reconcilers/machinedrain"
	"github.com/fromzero-dev/fromzero/reconcilers/power"
	"github.com/fromzero-dev/fromzero/webhooks"
)

// hostOptions are the settings of the BYOH provider.
type hostOptions struct {
	heartbeatTimeout time.Duration
	cleanupTimeout   time.Duration
	joinTimeout      time.Duration
	gpuTimeout       time.Duration
	setAsideFor      time.Duration
	absenceTimeout   time.Duration
	settleTime       time.Duration
	manualApproval   bool
	shardLeasesAbove int

	bmcNetworks []string
	power       power.Options
}

func (o *hostOptions) addFlags(fs *pflag.FlagSet) {
	fs.DurationVar(&o.heartbeatTimeout, "host-heartbeat-timeout", 2*time.Minute,
		"How long a renewal of its Lease keeps a host alive.")
	fs.DurationVar(&o.cleanupTimeout, "host-cleanup-timeout", 5*time.Minute,
		"How long a deleted Machine waits for its host to be clean. After that the host is quarantined.")
	fs.DurationVar(&o.joinTimeout, "host-join-timeout", 10*time.Minute,
		"How long a host has to install and register its Node, before it is set aside and another is tried.")
	fs.DurationVar(&o.gpuTimeout, "host-gpu-timeout", 15*time.Minute,
		"How long a new Node has to offer its GPUs and other devices, before its host is flagged; and how long a device may fail before it no longer counts.")
	fs.DurationVar(&o.settleTime, "host-settle-time", 30*time.Second,
		"How long a new Node is Ready before what it can allocate is recorded for its host.")
	fs.DurationVar(&o.absenceTimeout, "host-absence-timeout", time.Hour,
		"How long an unreachable host still counts towards its pool's capacity.")
	fs.DurationVar(&o.setAsideFor, "host-set-aside", 30*time.Minute,
		"How long a host that failed a claim is passed over.")
	fs.StringSliceVar(&o.bmcNetworks, "bmc-networks", nil,
		"The networks, such as 192.0.2.0/24, in which the manager may reach BMCs and send magic packets. With none, no host is switched off.")
	fs.DurationVar(&o.power.Timeouts.Shutdown, "host-shutdown-timeout", 3*time.Minute, "How long a host has to shut down, before its power is cut.")
	fs.DurationVar(&o.power.Timeouts.Wake, "host-wake-timeout", 7*time.Minute,
		"How long a host that is switched on has to send a heartbeat, before it is set aside and another is tried.")
	fs.DurationVar(&o.power.Timeouts.MinOn, "host-min-on-time", 15*time.Minute, "How long a host stays on once it has started.")
	fs.DurationVar(&o.power.PowerOnInterval, "host-power-on-interval", 2*time.Second, "The least time between two hosts' being switched on.")
	fs.IntVar(&o.shardLeasesAbove, "shard-leases-above", 200,
		"How many hosts a namespace may have before their heartbeats are spread over up to 64 namespaces named byoh-leases-NN.")
	fs.BoolVar(&o.manualApproval, "manual-csr-approval", os.Getenv("MANUAL_CSR_APPROVAL") == "enable",
		"Leave the approval of hosts' certificate requests to a person. MANUAL_CSR_APPROVAL=enable does the same.")
}

func (o *hostOptions) setup(ctx context.Context, mgr ctrl.Manager) error {
	if min(o.heartbeatTimeout, o.cleanupTimeout, o.joinTimeout, o.gpuTimeout, o.settleTime, o.absenceTimeout, o.setAsideFor,
		o.power.Timeouts.Shutdown, o.power.Timeouts.Wake, o.power.Timeouts.MinOn, o.power.PowerOnInterval) <= 0 {
		return errors.New("each --host-… duration must be above zero")
	}
	o.power.Timeouts.Heartbeat = o.heartbeatTimeout
	for _, text := range o.bmcNetworks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--bmc-networks: %q is not a network such as 192.0.2.0/24", text)
		}
		o.power.Networks = append(o.power.Networks, network)
	}
	clusters, err := workload.Connect(ctx, mgr)
	if err != nil {
		return err
	}
	heartbeats := new(byohost.Heartbeats)
	o.power.LastHeartbeat = heartbeats.Last
	webhooks.SetupBootstrapKubeconfig(mgr)
	webhooks.SetupByoHost(mgr)
	return errors.Join(
		bootstrapkubeconfig.Setup(mgr, clusters),
		byocluster.Setup(mgr),
		byocontrolplane.Setup(mgr, clusters),
		k8sinstallerconfig.Setup(mgr),
		byohostquota.Setup(mgr),
		machinedrain.Setup(mgr, clusters),
		power.Setup(mgr, o.power),
		hostcsr.Setup(mgr, hostcsr.Options{ManualApproval: o.manualApproval}),
		byohost.Setup(ctx, mgr, clusters, byohost.Options{
			HeartbeatTimeout: o.heartbeatTimeout, CleanupTimeout: o.cleanupTimeout, SetAsideFor: o.setAsideFor, AbsenceTimeout: o.absenceTimeout,
			ShardLeasesAbove: o.shardLeasesAbove, Heartbeats: heartbeats,
		}),
		byomachine.Setup(ctx, mgr, clusters, byomachine.Options{
			CleanupTimeout: o.cleanupTimeout, JoinTimeout: o.joinTimeout, GPUTimeout: o.gpuTimeout, SettleTime: o.settleTime, WakeTimeout: o.power.Timeouts.Wake,
		}),
	)
}
