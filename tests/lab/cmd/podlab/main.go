// Podlab runs a command beside a cluster with a real Node, for `make tilt-lab`. The cluster ends with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/fromzero-dev/fromzero/tests/lab/podlab"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "podlab:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	if len(command) == 0 {
		return errors.New("usage: podlab COMMAND [ARGUMENTS]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println("Starting a cluster with cert-manager and Cluster API")
	l, err := podlab.Start(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("To use it from another terminal:\n\n  nsenter --net --target %d env KUBECONFIG=%s bash\n\n", os.Getpid(), l.KubeconfigPath)

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = l.Environ(), os.Stdin, os.Stdout, os.Stderr
	if err = cmd.Run(); ctx.Err() != nil {
		err = nil // An interrupt is the usual way to end.
	}
	return errors.Join(err, l.Stop())
}
