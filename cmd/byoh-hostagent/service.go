package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/fromzero-dev/fromzero/hostagent"
	"github.com/fromzero-dev/fromzero/hostagent/service"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// installService enrols before it starts the unit, so that the user sees any error.
func installService(ctx context.Context, reset bool) error {
	var kept, environment []string
	if !reset {
		var err error
		if kept, environment, err = keptSettings(); err != nil {
			return fmt.Errorf("the settings of the installed service cannot be kept, so give them all, with --reset-settings: %w", err)
		}
	}
	var o options
	fs := o.flags()
	if err := fs.Parse(append(kept, os.Args[1:]...)); err != nil {
		return err
	} else if err := o.complete(); err != nil {
		return err
	}
	environment = service.WithProxies(environment, os.Environ())
	name, credential, err := hostagent.Enrol(ctx, system.Linux{}, o.agent.Enrolment)
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	args := append([]string{"--kubeconfig=" + o.agent.Enrolment.CredentialFile}, persistentFlags(fs, "kubeconfig")...)
	if err := service.Install(ctx, system.Linux{}, binary, args, environment); err != nil {
		return fmt.Errorf("installing %s: %w", service.Unit, err)
	}
	fmt.Printf("%s is running for ByoHost %s/%s.\n", service.Unit, credential.Namespace, name)
	return nil
}

func keptSettings() (args, environment []string, err error) {
	if args, environment, err = service.Settings(system.Linux{}); err != nil {
		return nil, nil, err
	}
	fs := new(options).flags()
	fs.Init(fs.Name(), pflag.ContinueOnError)
	err = fs.Parse(args)
	return persistentFlags(fs), environment, err
}

// persistentFlags returns the given flags that belong in the unit: all but those for a single run, and those in omit.
func persistentFlags(fs *pflag.FlagSet, omit ...string) (args []string) {
	omit = append(omit, "bootstrap-kubeconfig", "re-enrol", "label", "reset-settings")
	fs.Visit(func(f *pflag.Flag) {
		if !slices.Contains(omit, f.Name) {
			args = append(args, "--"+f.Name+"="+f.Value.String())
		}
	})
	return args
}
