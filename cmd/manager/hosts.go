package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fromzero-dev/fromzero/internal/bmc"
	"github.com/fromzero-dev/fromzero/internal/heartbeat"
	"github.com/fromzero-dev/fromzero/internal/pools"
	"github.com/fromzero-dev/fromzero/internal/provider"
	"github.com/fromzero-dev/fromzero/internal/timing"
	"github.com/fromzero-dev/fromzero/internal/workload"
	"github.com/fromzero-dev/fromzero/reconcilers/bootstrapkubeconfig"
	"github.com/fromzero-dev/fromzero/reconcilers/byocluster"
	"github.com/fromzero-dev/fromzero/reconcilers/byocontrolplane"
	"github.com/fromzero-dev/fromzero/reconcilers/byohost"
	"github.com/fromzero-dev/fromzero/reconcilers/byohostquota"
	"github.com/fromzero-dev/fromzero/reconcilers/byomachine"
	"github.com/fromzero-dev/fromzero/reconcilers/byonodepool"
	"github.com/fromzero-dev/fromzero/reconcilers/earmark"
	"github.com/fromzero-dev/fromzero/reconcilers/hostcsr"
	"github.com/fromzero-dev/fromzero/reconcilers/hosthealth"
	"github.com/fromzero-dev/fromzero/reconcilers/k8sinstallerconfig"
	"github.com/fromzero-dev/fromzero/reconcilers/keptpolicy"
	"github.com/fromzero-dev/fromzero/reconcilers/machinedrain"
	"github.com/fromzero-dev/fromzero/reconcilers/power"
	"github.com/fromzero-dev/fromzero/webhooks"
)

// hostOptions are the settings of the BYOH provider.
type hostOptions struct {
	timeouts         timing.Timeouts
	manualApproval   bool
	shardLeasesAbove int
	bmcNetworks      []string
}

func (o *hostOptions) addFlags(fs *pflag.FlagSet) {
	t, defaults := &o.timeouts, timing.Defaults()
	fs.DurationVar(&t.Heartbeat, "host-heartbeat-timeout", defaults.Heartbeat,
		"How long a renewal of its Lease keeps a host alive.")
	fs.DurationVar(&t.Cleanup, "host-cleanup-timeout", defaults.Cleanup,
		"How long a deleted Machine waits for its host to be clean. After that the host is quarantined.")
	fs.DurationVar(&t.Join, "host-join-timeout", defaults.Join,
		"How long a host has to install and register its Node, before it is set aside and another is tried.")
	fs.DurationVar(&t.GPU, "host-gpu-timeout", defaults.GPU,
		"How long a new Node has to offer its GPUs and other devices, before its host is flagged; "+
			"and how long a device may fail before it no longer counts.")
	fs.DurationVar(&t.Settle, "host-settle-time", defaults.Settle,
		"How long a new Node is Ready before what it can allocate is recorded for its host.")
	fs.DurationVar(&t.Absence, "host-absence-timeout", defaults.Absence,
		"How long an unreachable host still counts towards its pool's capacity.")
	fs.DurationVar(&t.SetAside, "host-set-aside", defaults.SetAside,
		"How long a host that failed a claim is passed over.")
	fs.StringSliceVar(&o.bmcNetworks, "bmc-networks", nil,
		"The networks, such as 192.0.2.0/24, in which the manager may reach BMCs and send magic packets. "+
			"With none, no host is switched off.")
	fs.DurationVar(&t.Shutdown, "host-shutdown-timeout", defaults.Shutdown,
		"How long a host has to shut down, before its power is cut.")
	fs.DurationVar(&t.Wake, "host-wake-timeout", defaults.Wake,
		"How long a host whose boot has not been timed yet has to send a heartbeat, before its Machine takes another.")
	fs.DurationVar(&t.MinOn, "host-min-on-time", defaults.MinOn,
		"How long a host stays on once it has started.")
	fs.DurationVar(&t.PowerOnInterval, "host-power-on-interval", defaults.PowerOnInterval,
		"The time between two hosts' being switched on. Those that their BMCs have held up follow at half of it.")
	fs.DurationVar(&t.Repair, "host-repair-delay", defaults.Repair,
		"How long a host has to pass its checks, after a verdict or a reboot, before a ByoPowerPolicy's repair reboots it.")
	fs.IntVar(&o.shardLeasesAbove, "shard-leases-above", 200,
		"How many hosts a namespace may have before their heartbeats are spread over up to 64 namespaces named byoh-leases-NN.")
	fs.BoolVar(&o.manualApproval, "manual-csr-approval", os.Getenv("MANUAL_CSR_APPROVAL") == "enable",
		"Leave the approval of hosts' certificate requests to a person. MANUAL_CSR_APPROVAL=enable does the same.")
}

func (o *hostOptions) setup(ctx context.Context, mgr ctrl.Manager, hosts *pools.Feed) error {
	t := o.timeouts
	ofClaims := min(t.Heartbeat, t.Absence, t.Join, t.GPU, t.Settle, t.Cleanup, t.SetAside)
	if min(ofClaims, t.Shutdown, t.Wake, t.MinOn, t.PowerOnInterval, t.Repair) <= 0 {
		return errors.New("each --host-… duration must be above zero")
	}
	var networks bmc.Networks
	for _, text := range o.bmcNetworks {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--bmc-networks: %q is not a network such as 192.0.2.0/24", text)
		}
		networks = append(networks, network)
	}
	clusters, err := workload.Connect(ctx, mgr)
	if err != nil {
		return err
	}
	env := provider.Env{
		Client:  mgr.GetClient(),
		Live:    mgr.GetAPIReader(),
		Indexer: mgr.GetFieldIndexer(),
		Events:  mgr.GetEventRecorder("fromzero"),

		Clusters:   clusters,
		Hosts:      hosts,
		Heartbeats: heartbeat.NewTracker(clock.RealClock{}, t.Heartbeat, mgr.GetAPIReader()),

		Clock:    clock.RealClock{},
		Timeouts: t,
		// Only a leader's reconcilers run, so the first to ask does so as the lead is won.
		LeadingSince: sync.OnceValue(time.Now),
	}
	webhooks.SetupBootstrapKubeconfig(mgr)
	webhooks.SetupByoHost(mgr)
	return errors.Join(
		bootstrapkubeconfig.Setup(mgr, clusters),
		byocluster.Setup(mgr, hosts),
		byocontrolplane.Setup(mgr, clusters),
		k8sinstallerconfig.Setup(mgr),
		byohostquota.Setup(mgr, hosts),
		byonodepool.Setup(mgr, clusters, hosts),
		earmark.Setup(env, hosts),
		keptpolicy.Setup(mgr),
		machinedrain.Setup(mgr, clusters),
		power.Setup(mgr, env, hosts, power.Options{Networks: networks, Open: networks.Open}),
		hosthealth.Setup(mgr, env),
		hostcsr.Setup(mgr, hostcsr.Options{ManualApproval: o.manualApproval}),
		byohost.Setup(ctx, mgr, env, byohost.Options{ShardLeasesAbove: o.shardLeasesAbove}),
		byomachine.Setup(ctx, mgr, env, hosts),
	)
}
