package join

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

var binaryFolders = []string{"/usr/local/bin", "/usr/bin", "/opt/bin"}

// Member returns the file that shows the host to be a Node of some cluster, if there is one.
func Member(sys system.System) (string, bool) {
	for _, file := range []string{kubeletKubeconfig, kubeletClientCert} {
		if system.Exists(sys, file) {
			return file, true
		}
	}
	return "", false
}

func findKubelet(sys system.System) string {
	for _, folder := range binaryFolders {
		file := path.Join(folder, "kubelet")
		if info, err := os.Stat(sys.Path(file)); err == nil && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}

// preflight names, all at once, what keeps an untouched host from joining.
func preflight(ctx context.Context, sys system.System, in Input, plan Plan) error {
	var problems []error
	if file, member := Member(sys); member {
		problems = append(problems, fmt.Errorf("%s exists, so the host may be a Node already; take it out of that cluster and remove the file", file))
	}
	if in.Kubelet == "" {
		problems = append(problems, fmt.Errorf("there is no kubelet in %s; install it", strings.Join(binaryFolders, ", ")))
	}
	if err := sys.CheckRuntime(ctx, plan.RuntimeEndpoint); err != nil {
		problems = append(problems, fmt.Errorf("no container runtime answers at %s; start one, with its CRI plugin enabled: %w", plan.RuntimeEndpoint, err))
	}
	if plan.RefusesSwap && swapIsOn(sys) {
		problems = append(problems, errors.New("swap is on, and kubelet would not start; turn it off, or set failSwapOn: false in the cluster's kubelet-config"))
	}
	return errors.Join(problems...)
}

func swapIsOn(sys system.System) bool {
	proc, err := procfs.NewFS(sys.Path("/proc"))
	if err != nil {
		return false
	}
	swaps, _ := proc.Swaps() // A kernel without swap has no such file.
	return len(swaps) > 0
}
