package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/watch"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/plugin/operate"
)

type hostAction func(ctx context.Context, hosts operate.Hosts, names []string) error

func newHostCommand() *cobra.Command {
	cmd := commandGroup("host", "Take hosts out of service, put them back, and set their power")
	c := connect(cmd)

	var force bool
	drain := c.hostCommand("drain", "Cordon hosts, delete their Machines, and wait until each is released",
		func(ctx context.Context, hosts operate.Hosts, names []string) error {
			return hosts.Drain(ctx, names, force)
		})
	drain.Flags().BoolVar(&force, "force", false, "Delete a Machine even if it is part of a control plane")

	cmd.AddCommand(
		c.hostCommand("cordon", "Keep hosts from being claimed; a claim that one has stays",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Cordon(ctx, names, true)
			}),
		c.hostCommand("uncordon", "Let hosts be claimed again",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Cordon(ctx, names, false)
			}),
		withTimeout(0, drain),
		c.powerCommand(),
		c.hostCommand("remeasure", "Accept hosts' hardware as it is now, and drop what was learned from their Nodes",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Remeasure(ctx, names)
			}),
		c.hostCommand("forget", "Delete hosts, which ends their access; to come back they must enrol again",
			func(ctx context.Context, hosts operate.Hosts, names []string) error { return hosts.Forget(ctx, names) }),
	)
	return cmd
}

func commandGroup(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

func (c connection) hosts(cmd *cobra.Command) (operate.Hosts, error) {
	management, namespace, err := c.client()
	say := func(host, news string) { fmt.Fprintln(cmd.OutOrStdout(), "byohost/"+host, harmless(news)) }
	return operate.Hosts{Client: management, Namespace: namespace, Say: say}, err
}

func (c connection) hostCommand(verb, short string, act hostAction) *cobra.Command {
	var selector string
	cmd := &cobra.Command{
		Use:               verb + " (HOST... | -l SELECTOR)",
		Short:             short,
		ValidArgsFunction: c.completeNames(infrav1.GroupVersion.WithKind("ByoHost")),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == (selector == "") {
				return errors.New("name some hosts or give --selector, but not both")
			}
			hosts, err := c.hosts(cmd)
			if err != nil {
				return err
			}
			names, err := hosts.Select(cmd.Context(), args, selector)
			if err != nil {
				return err
			}
			return act(cmd.Context(), hosts, names)
		},
	}
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "Act on the hosts with these labels, such as rack=7")
	return cmd
}

func withTimeout(byDefault time.Duration, cmd *cobra.Command) *cobra.Command {
	run, timeout := cmd.RunE, cmd.Flags().Duration("timeout", byDefault, "How long to wait in all. Zero means for ever")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := watch.ContextWithOptionalTimeout(cmd.Context(), *timeout)
		defer cancel()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}
