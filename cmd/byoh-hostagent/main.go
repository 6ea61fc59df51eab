// byoh-hostagent offers the machine that it runs on to a management cluster.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fromzero-dev/fromzero/hostagent"
	"github.com/fromzero-dev/fromzero/hostagent/system"
	"github.com/fromzero-dev/fromzero/internal/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "byoh-hostagent:", err)
		os.Exit(1)
	}
}

func run() error {
	var options hostagent.Options
	enrolment := &options.Enrolment
	pflag.StringVar(&enrolment.BootstrapKubeconfig, "bootstrap-kubeconfig", "", "File to enrol with. It is not read once the host has its own credential.")
	pflag.StringVar(&enrolment.Namespace, "namespace", "", "Namespace of the ByoHost; by default the one that the kubeconfig names.")
	pflag.StringToStringVar(&enrolment.Labels, "label", nil, "Label for the ByoHost, as k=v; repeat it, or separate with commas. It counts only at enrolment.")
	lifetime := pflag.Int32("certExpiryDuration", 365*24*60*60, "Seconds that the host's certificate is asked to last.")
	pflag.BoolVar(&options.SkipInstallation, "skip-installation", false, "Kubernetes and a container runtime are already on this host.")
	pflag.DurationVar(&options.HeartbeatInterval, "heartbeat-interval", 30*time.Second, "How often to renew the host's Lease.")
	printVersion := pflag.Bool("version", false, "Print the version and exit.")
	klog.InitFlags(nil)
	pflag.CommandLine.AddGoFlagSet(flag.CommandLine)
	pflag.Parse()

	switch {
	case *printVersion:
		fmt.Println(version.String())
		return nil
	case pflag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", pflag.Arg(0))
	case options.HeartbeatInterval <= 0:
		return errors.New("--heartbeat-interval must be above zero")
	case os.Geteuid() != 0:
		return errors.New("run this as root: it starts kubelet when the host is claimed")
	}
	enrolment.Lifetime = time.Duration(*lifetime) * time.Second
	// A system service has no HOME, and must find what root enrolled with.
	enrolment.CredentialFile = filepath.Join(cmp.Or(os.Getenv("HOME"), "/root"), ".byoh", "config")

	log.SetLogger(klog.Background())
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := hostagent.Run(ctx, system.Linux{}, options); ctx.Err() == nil {
		return err
	}
	return nil
}
