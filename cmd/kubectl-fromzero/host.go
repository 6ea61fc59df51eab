package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/watch"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/internal/plugin/operate"
)

type hostAction func(ctx context.Context, hosts operate.Hosts, names []string) error

func newHostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "host",
		Short: "Take hosts out of service, and put them back",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	c := connect(cmd)

	var force bool
	var timeout time.Duration
	drain := c.hostCommand("drain", "Cordon hosts, delete their Machines, and wait until each is released",
		func(ctx context.Context, hosts operate.Hosts, names []string) error {
			ctx, cancel := watch.ContextWithOptionalTimeout(ctx, timeout)
			defer cancel()
			return hosts.Drain(ctx, names, force)
		})
	drain.Flags().BoolVar(&force, "force", false, "Delete a Machine even if it is part of a control plane")
	drain.Flags().DurationVar(&timeout, "timeout", 0, "How long to wait in all. Zero means for ever")

	cmd.AddCommand(
		c.hostCommand("cordon", "Keep hosts from being claimed; a claim that one has stays",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Cordon(ctx, names, true)
			}),
		c.hostCommand("uncordon", "Let hosts be claimed again",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Cordon(ctx, names, false)
			}),
		drain,
		c.hostCommand("remeasure", "Accept hosts' hardware as it is now, and drop what was learned from their Nodes",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.Remeasure(ctx, names)
			}),
		c.hostCommand("forget", "Delete hosts, which ends their access; to come back they must enrol again",
			func(ctx context.Context, hosts operate.Hosts, names []string) error { return hosts.Forget(ctx, names) }),
	)
	return cmd
}

func (c connection) hostCommand(verb, short string, act hostAction) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " HOST...",
		Short:             short,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.completeNames(infrav1.GroupVersion.WithKind("ByoHost")),
		RunE: func(cmd *cobra.Command, args []string) error {
			management, namespace, err := c.client()
			if err != nil {
				return err
			}
			say := func(host, news string) { fmt.Fprintln(cmd.OutOrStdout(), "byohost/"+host, harmless(news)) }
			var names []string
			for _, name := range args {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
			return act(cmd.Context(), operate.Hosts{Client: management, Namespace: namespace, Say: say}, names)
		},
	}
}
