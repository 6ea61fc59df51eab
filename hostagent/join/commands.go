package join

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/journal"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	preludeFile = "/run/byoh/runcmd.sh"
	stateFile   = preludeFile + ".state"
)

// prelude carries shell state from one command to the next, through stateFile.
//
//go:embed runcmd.sh
var prelude []byte

// withoutProxy keeps the agent's own proxy from kubeadm, which would write it into the control plane's pods.
var withoutProxy = []string{"HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY=", "http_proxy=", "https_proxy=", "no_proxy="}

var errInterrupted = errors.New("the agent was stopped before kubeadm had finished")

// commands runs the runcmd of a claim's bootstrap data, and keeps its progress in the journal.
type commands struct {
	sys    system.System
	host   *infrav1.ByoHost
	plan   Plan
	record *journal.Journal
}

// run runs the commands that are left. An error never quotes one, as it may hold a secret.
func (c commands) run(ctx context.Context) error {
	progress := c.record.Commands
	for progress.Done < len(c.plan.Commands) {
		err := c.runNext(ctx)
		position := fmt.Sprintf("command %d of %d", progress.Done+1, len(c.plan.Commands))
		switch {
		case err != nil && progress.Bootstrapped && !errors.Is(ctx.Err(), context.Canceled):
			// The Node may run pods or be an etcd member by now, so report the failure and do not undo the join.
			klog.FromContext(ctx).Error(err, "A command after kubeadm failed", "runcmd", position)
			c.record.Skipped = append(c.record.Skipped, "runcmd after "+position+", which failed")
			return nil
		case err != nil:
			return errors.Join(fmt.Errorf("%s in runcmd: %w", position, err), c.recordDataDisks())
		}
		progress.Bootstrapped = progress.Bootstrapped || system.Exists(c.sys, SentinelFile)
		if err := c.recordDataDisks(); err != nil {
			return err
		}
		progress.Done++
		if err := c.record.Advance(c.sys, infrav1.ClaimJoining); err != nil {
			return err
		}
	}
	if !progress.Bootstrapped {
		return fmt.Errorf("every command has run, but none wrote %s", SentinelFile)
	}
	return nil
}

// resume continues an interrupted run if kubeadm had finished. Otherwise it fails, since kubeadm cannot be run over
// half a join.
func (c commands) resume(ctx context.Context) error {
	if progress := c.record.Commands; !progress.Bootstrapped {
		if !system.Exists(c.sys, SentinelFile) {
			return errors.Join(errInterrupted, c.recordDataDisks())
		}
		progress.Done++
		progress.Bootstrapped = true
	}
	return c.run(ctx)
}

func (c commands) nextIsKubeadm() bool {
	done := c.record.Commands.Done
	return done < len(c.plan.Commands) && kubeadmCommand.MatchString(strings.Join(c.plan.Commands[done], " "))
}

func (c commands) runNext(ctx context.Context) error {
	command := system.Command{Args: c.plan.Commands[c.record.Commands.Done], Env: []string{"BASH_ENV=" + preludeFile}, DiscardOutput: true}
	// A command in list form gets a shell only if an earlier command has left shell state for it to inherit.
	if command.Args[0] != "/bin/bash" && c.record.Commands.Done > 0 && c.hasState() {
		command.Args = append([]string{"/bin/bash", "-c", `exec "$@"`, "bash"}, command.Args...)
	} else if command.Args[0] != "/bin/bash" {
		command.Env = nil
	}
	if !c.nextIsKubeadm() {
		_, err := c.sys.Run(ctx, command)
		return err
	}
	// The commands before kubeadm may have set the runtime up, so only now can it be judged.
	if err := checkRuntimeSettings(ctx, c.sys, c.plan).Errors(c.host).Err(); err != nil {
		return err
	}
	command.Env = append(command.Env, withoutProxy...)
	defer c.flushForEtcd(ctx)()
	_, err := c.sys.Run(ctx, command)
	return err
}

func (c commands) hasState() bool {
	state, _ := os.Stat(c.sys.Path(stateFile))
	return state != nil && state.Size() > 0
}

// flushForEtcd syncs kubeadm's files to the disk as soon as etcd's manifest appears, and again when finish is called.
// An etcd member that lost its manifest and keys in a power cut could never vote again.
func (c commands) flushForEtcd(ctx context.Context) (finish func()) {
	manifest, done := c.sys.Path("/etc/kubernetes/manifests/etcd.yaml"), make(chan struct{})
	// The sync is best effort, so its failure does not fail the join.
	flush := func() { _, _ = system.Run(ctx, c.sys, "sync", "--file-system", "/etc/kubernetes", "/var/lib/kubelet") }
	watching, stop := context.WithCancel(ctx)
	go func() {
		defer close(done)
		written := func(context.Context) (bool, error) {
			info, err := os.Stat(manifest)
			return err == nil && info.Size() > 0, nil
		}
		if wait.PollUntilContextCancel(watching, 50*time.Millisecond, true, written) == nil {
			flush()
		}
	}()
	return func() {
		stop()
		<-done
		flush()
	}
}

// recordDataDisks records each of the Node's folders again if the last command mounted or linked a disk there, so that a
// release keeps what was already on that disk. It does nothing from kubeadm on, whose files a release must remove.
func (c commands) recordDataDisks() error {
	if c.record.Commands.Bootstrapped || c.nextIsKubeadm() {
		return nil
	}
	if err := c.record.RecordMovedTrees(c.sys); err != nil {
		return err
	}
	return c.record.Advance(c.sys, infrav1.ClaimJoining)
}
