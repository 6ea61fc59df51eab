// Release builds what Fromzero ships, with no Docker. Run it from the root of the checkout, as the
// Makefile and the Tiltfile do.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "release", SilenceUsage: true}
	root.AddCommand(distCommand(), imageCommand(), pushCommand())
	if root.Execute() != nil {
		os.Exit(1)
	}
}

func distCommand() *cobra.Command {
	var r release
	cmd := &cobra.Command{
		Use:   "dist FOLDER",
		Short: "Write every release file to a new folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r.dist = args[0]
			return r.write(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.version, "version", "", "The release, such as v1.2.3.")
	flags.StringVar(&r.registry, "registry", "localhost", "Where the charts and manifests look for the images.")
	flags.StringSliceVar(&r.platforms, "platforms", nil, "Build only for these, each as os/arch.")
	flags.StringVar(&r.buildFlags, "build-flags", "", "More flags for go build.")
	flags.StringVar(&r.caBundle, "ca-bundle", "", "File of CA roots for the images.")
	flags.StringVar(&r.helm, "helm", "helm", "Path of helm.")
	flags.StringVar(&r.nfpm, "nfpm", "nfpm", "Path of nfpm.")
	flags.StringVar(&r.kubectl, "kubectl", "kubectl", "Path of kubectl, for its kustomize.")
	return cmd
}

func imageCommand() *cobra.Command {
	var img image
	cmd := &cobra.Command{
		Use:   "image NAME ARCHIVE",
		Short: "Write an image of one static Linux program",
		Args:  cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			img.name = args[0]
			return img.write(args[1])
		},
	}
	flags := cmd.Flags()
	flags.StringToStringVar(&img.binaries, "binary", nil, "The program, as arch=path.")
	flags.StringVar(&img.entrypoint, "entrypoint", "/manager", "The program's path in the image.")
	flags.StringVar(&img.caBundle, "ca-bundle", "", "File of CA roots.")
	return cmd
}

func pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "push REGISTRY ARCHIVE...",
		Short: "Push images, with the credentials that docker login or podman login stored",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, archive := range args[1:] {
				pushed, err := push(cmd.Context(), archive, args[0])
				if err != nil {
					return fmt.Errorf("pushing %s: %w", archive, err)
				}
				fmt.Println("Pushed", pushed)
			}
			return nil
		},
	}
}

// output runs a command and returns its stdout. Its stderr is passed through.
func output(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return stdout, nil
}
