package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/cloudinit"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	// SentinelFile is written by Cluster API's bootstrap data once kubeadm has succeeded.
	SentinelFile = "/run/cluster-api/bootstrap-success.complete"
	etcdFolder   = "/var/lib/etcd"
)

// kubeadmSettings are where kubeadm and the operator of either distribution family put kubelet's flags.
const kubeadmSettings = `EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
EnvironmentFile=-/etc/sysconfig/kubelet
`

var (
	kubeadmCommand = regexp.MustCompile(`^(/bin/bash -c )?kubeadm (init|join) `)
	ipv4Endpoint   = regexp.MustCompile(`(apiServer|controlPlane)Endpoint: \d+\.\d+\.\d+\.\d+:`)
	ignoredChecks  = regexp.MustCompile(`(?i)ignore-?preflight-?errors|skip-?phases`)
)

var errInterrupted = errors.New("the agent was stopped before kubeadm had finished")

func planKubeadm(in Input) (Plan, error) {
	config, err := cloudinit.Parse(in.Secret[infrav1.JoinCloudConfigKey], cloudinit.Host{Name: in.HostName, DefaultInterface: in.DefaultInterface})
	if err != nil {
		return Plan{}, err
	}
	if len(config.Commands) == 0 {
		return Plan{}, errors.New("the bootstrap data has no runcmd, so nothing would run kubeadm")
	}
	units, err := kubeletFiles(in, kubeadmSettings,
		"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf", "$KUBELET_KUBEADM_ARGS", "$KUBELET_EXTRA_ARGS")
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Programs:        []string{"kubelet", "kubeadm"},
		RuntimeEndpoint: cmp.Or(in.RuntimeEndpoint, defaultRuntimeEndpoint),
		NeedsForwarding: needsForwarding(config),
		Files:           append(units, config.Files...),
		Trees:           slices.Concat(nodeTrees, []string{"/run/kubeadm", "/run/cluster-api"}),
		Units:           []string{KubeletUnit},
		Commands:        config.Commands,
		Skipped:         config.Skipped,
	}
	if !in.HasEtcdData {
		plan.Trees = append(plan.Trees, etcdFolder)
	}
	return plan, nil
}

// needsForwarding is true only where the refusal is certain. Kubeadm checks forwarding if its endpoint is
// an IPv4 address, but it can be told to go on, and any command before it may turn forwarding on.
func needsForwarding(config cloudinit.Config) bool {
	first := strings.Join(config.Commands[0], " ")
	anyFile := func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(config.Files, func(file File) bool { return pattern.Match(file.Content) })
	}
	return kubeadmCommand.MatchString(first) && anyFile(ipv4Endpoint) && !ignoredChecks.MatchString(first) && !anyFile(ignoredChecks)
}

// runCommands runs those that are left. Their text is not quoted in an error, as it may hold a secret.
func runCommands(ctx context.Context, sys system.System, commands [][]string, record *journal.Journal) error {
	progress := record.Commands
	for progress.Done < len(commands) {
		_, err := sys.Run(ctx, system.Command{Args: commands[progress.Done], DiscardOutput: true})
		position := fmt.Sprintf("command %d of %d", progress.Done+1, len(commands))
		switch {
		case err != nil && progress.Bootstrapped && !errors.Is(ctx.Err(), context.Canceled):
			// The Node may hold pods or a vote in etcd by now, so this is reported and the join stands.
			klog.FromContext(ctx).Error(err, "A command after kubeadm failed", "runcmd", position)
			record.Skipped = append(record.Skipped, "runcmd after "+position+", which failed")
			return nil
		case err != nil:
			return fmt.Errorf("%s in runcmd: %w", position, err)
		}
		progress.Done++
		progress.Bootstrapped = progress.Bootstrapped || system.Exists(sys, SentinelFile)
		if err := record.Advance(sys, infrav1.ClaimJoining); err != nil {
			return err
		}
	}
	if !progress.Bootstrapped {
		return fmt.Errorf("every command has run, but none wrote %s", SentinelFile)
	}
	return nil
}

// resumeCommands goes on after kubeadm, but never runs it twice: half a join can only be undone.
func resumeCommands(ctx context.Context, sys system.System, commands [][]string, record *journal.Journal) error {
	if progress := record.Commands; !progress.Bootstrapped {
		if !system.Exists(sys, SentinelFile) {
			return errInterrupted
		}
		progress.Done++
		progress.Bootstrapped = true
	}
	return runCommands(ctx, sys, commands, record)
}
