package join

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/prometheus/procfs"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Member returns the file that shows the host to be a Node of some cluster, if there is one.
func Member(sys system.System) (string, bool) {
	for _, file := range []string{kubeletKubeconfig, kubeletClientCert} {
		if system.Exists(sys, file) {
			return file, true
		}
	}
	return "", false
}

// survey gathers the input of a plan.
func survey(sys system.System, host *infrav1.ByoHost, secret map[string][]byte) (Input, error) {
	in := Input{
		HostName: host.Name, Mode: host.Spec.JoinMode, Claim: *host.Spec.Claim, Secret: secret,
		Programs: map[string]string{}, RuntimeEndpoint: findRuntime(sys),
	}
	for _, program := range []string{"kubelet", "kubeadm", "kube-proxy"} {
		in.Programs[program] = system.FindProgram(sys, program)
	}
	etcdData, _ := os.ReadDir(sys.Path(etcdFolder))
	in.HasEtcdData = slices.ContainsFunc(etcdData, func(entry os.DirEntry) bool { return entry.Name() != "lost+found" })
	links, err := sys.Interfaces()
	if i := slices.IndexFunc(links, func(link infrav1.NetworkStatus) bool { return link.IsDefault }); i >= 0 {
		in.DefaultInterface = links[i].NetworkInterfaceName
	}
	return in, err
}

// findRuntime looks where kubeadm does.
func findRuntime(sys system.System) string {
	for _, socket := range []string{"/run/crio/crio.sock", "/run/cri-dockerd.sock"} {
		if system.Exists(sys, socket) {
			return "unix://" + socket
		}
	}
	return defaultRuntimeEndpoint
}

// preflight names, all at once, what keeps a host from joining.
func preflight(ctx context.Context, sys system.System, in Input, plan Plan) error {
	var problems []error
	for _, program := range plan.Programs {
		if in.Programs[program] == "" {
			problems = append(problems, fmt.Errorf("%s is not installed; install it, or set installerRef and run the agent without --skip-installation", program))
		}
	}
	if err := sys.CheckRuntime(ctx, plan.RuntimeEndpoint); err != nil {
		problems = append(problems, fmt.Errorf("no container runtime answers at %s; start one, with its CRI plugin enabled: %w", plan.RuntimeEndpoint, err))
	}
	if plan.RefusesSwap && swapIsOn(sys) {
		problems = append(problems, errors.New("swap is on, and kubelet would not start; turn it off, or set failSwapOn: false in the cluster's kubelet-config"))
	}
	if plan.NeedsForwarding && forwardingIsOff(sys) {
		problems = append(problems, errors.New("net.ipv4.ip_forward is 0, which kubeadm refuses; set it to 1 with sysctl, and in /etc/sysctl.d for the next boot"))
	}
	return errors.Join(problems...)
}

func forwardingIsOff(sys system.System) bool {
	value, _ := os.ReadFile(sys.Path("/proc/sys/net/ipv4/ip_forward")) // Kubeadm has the last word.
	return bytes.HasPrefix(value, []byte("0"))
}

func swapIsOn(sys system.System) bool {
	proc, err := procfs.NewFS(sys.Path("/proc"))
	if err != nil {
		return false
	}
	swaps, _ := proc.Swaps() // A kernel without swap has no such file.
	return len(swaps) > 0
}
