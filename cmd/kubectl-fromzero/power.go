package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fromzero-dev/fromzero/internal/plugin/operate"
)

func (c connection) powerCommand() *cobra.Command {
	cmd := commandGroup("power", "Give hosts their BMCs' addresses, test those, and keep hosts on")
	cmd.AddCommand(
		&cobra.Command{
			Use:   "set FILE",
			Short: "Set addresses from a CSV file with the header host,address,credentials",
			Args:  cobra.ExactArgs(1),
			RunE:  c.setPower,
		},
		withTimeout(2*time.Minute, c.hostCommand("test", "Have the manager reach hosts' BMCs and check their identity, switching nothing",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.TestPower(ctx, names)
			})),
		withTimeout(10*time.Minute, c.hostCommand("on", "Switch hosts on, and keep them so",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.KeepOn(ctx, names, true)
			})),
		c.hostCommand("auto", "Leave hosts to their power policy again",
			func(ctx context.Context, hosts operate.Hosts, names []string) error {
				return hosts.KeepOn(ctx, names, false)
			}),
	)
	return cmd
}

func (c connection) setPower(cmd *cobra.Command, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	rows, err := operate.ReadPowerFile(file)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	hosts, err := c.hosts(cmd)
	if err != nil {
		return err
	}
	return hosts.SetPower(cmd.Context(), rows)
}
