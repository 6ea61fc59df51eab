// byoh-hostagent offers the machine that it runs on to a management cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"

	"github.com/fromzero-dev/fromzero/hostagent"
	"github.com/fromzero-dev/fromzero/hostagent/enrolment"
	"github.com/fromzero-dev/fromzero/hostagent/service"
	"github.com/fromzero-dev/fromzero/hostagent/system"
	"github.com/fromzero-dev/fromzero/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "byoh-hostagent:", err)
		if errors.As(err, new(*enrolment.RenamedError)) {
			os.Exit(service.ExitMisconfigured)
		}
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var o options
	fs := o.flags()
	if err := fs.Parse(os.Args[1:]); err != nil {
		return err
	}
	asService, asCheck := slices.Equal(fs.Args(), []string{"install-service"}), slices.Equal(fs.Args(), []string{"check"})
	switch err := o.complete(); {
	case o.version:
		fmt.Println(version.String())
		return nil
	case err != nil:
		return err
	case fs.NArg() > 0 && !asService && !asCheck:
		return fmt.Errorf("unexpected arguments %q; see --help", fs.Args())
	case os.Geteuid() != 0:
		return errors.New("run this as root: it starts kubelet when the host is claimed")
	case asCheck:
		return check(ctx, o.agent)
	case asService:
		return installService(ctx, o.resetSettings)
	}
	if binary, _ := os.Executable(); binary != service.Program || os.Getenv("INVOCATION_ID") == "" {
		o.agent.RemoteUpgrade = false // An upgrade relies on systemd to start the new binary.
	}
	if err := serveMetrics(ctx, o.metricsAddress); err != nil {
		return fmt.Errorf("--metricsbindaddress: %w", err)
	}
	if err := hostagent.Run(ctx, system.Linux{}, o.agent); ctx.Err() == nil {
		return err
	}
	return nil
}

func check(ctx context.Context, options hostagent.Options) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var verdict error
	for _, finding := range hostagent.Check(ctx, system.Linux{}, options) {
		severity := "WARNING"
		if !finding.Warning {
			severity, verdict = "ERROR", errors.New("this host cannot join as it is")
		}
		fmt.Printf("%s  %s: %s\n", severity, finding.Check, finding.Message)
	}
	if verdict == nil {
		fmt.Println("This host can join.")
	}
	return verdict
}

func serveMetrics(ctx context.Context, address string) error {
	if address == "0" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.Handler())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { klog.ErrorS(server.Serve(listener), "Serving metrics") }()
	return nil
}
