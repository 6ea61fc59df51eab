package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"sigs.k8s.io/yaml"

	"github.com/fromzero-dev/fromzero/hostagent/install/ledger"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// swapDropIn turns swap off again after a reboot, wherever it is configured, with no edit to /etc/fstab.
const (
	swapDropInFile = "/etc/systemd/system/kubelet.service.d/50-fromzero-swap.conf"
	swapDropIn     = "[Unit]\nAfter=swap.target\n\n[Service]\nExecStartPre=%s --all\n"
)

var unescapeSwapPath = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// toleratesSwap reports whether a KubeletConfiguration lets kubelet start with swap on.
func toleratesSwap(kubeletConfig []byte) bool {
	config := struct {
		FailSwapOn bool `json:"failSwapOn"`
	}{FailSwapOn: true}
	return yaml.Unmarshal(kubeletConfig, &config) == nil && !config.FailSwapOn
}

// activeSwap returns the priority of each swap device or file that is on.
func (h *host) activeSwap() (map[string]int, error) {
	proc, err := procfs.NewFS(h.sys.Path("/proc"))
	if err != nil {
		return nil, err
	}
	swaps, err := proc.Swaps()
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // A kernel without swap has no such file.
		return nil, err
	}
	active := map[string]int{}
	for _, swap := range swaps {
		active[unescapeSwapPath.Replace(swap.Filename)] = swap.Priority
	}
	return active, nil
}

func (h *host) turnSwapOff(ctx context.Context) error {
	active, err := h.activeSwap()
	if err != nil || len(active) == 0 {
		return err
	}
	maps.Copy(active, h.ledger.Claim.Swap)
	h.ledger.Claim.Swap = active
	if err := h.ledger.Save(); err != nil {
		return err
	}
	dropIn := ledger.Placement{Path: swapDropInFile, Text: fmt.Sprintf(swapDropIn, system.FindProgram(h.sys, "swapoff")), Mode: 0o644}
	if err := h.place(&h.ledger.Claim.Files, dropIn); err != nil {
		return err
	}
	if _, err := system.Run(ctx, h.sys, "swapoff", "--all"); err != nil {
		return fmt.Errorf("turning swap off: %w", err)
	}
	return nil
}

func (h *host) restoreSwap(ctx context.Context) error {
	earlier := h.ledger.Claim.Swap
	if earlier == nil {
		return nil
	}
	active, err := h.activeSwap()
	if err != nil {
		return err
	}
	// The kernel gives out negative priorities itself, in the order of the calls.
	devices := slices.SortedFunc(maps.Keys(earlier), func(a, b string) int { return earlier[b] - earlier[a] })
	var failures []error
	for _, device := range devices {
		if _, on := active[device]; on || !system.Exists(h.sys, device) {
			continue
		}
		command := []string{"swapon", device}
		if earlier[device] >= 0 {
			command = append(command, fmt.Sprint("--priority=", earlier[device]))
		}
		if _, err := system.Run(ctx, h.sys, command...); err != nil {
			failures = append(failures, fmt.Errorf("the swap on %s does not come back; turn it on by hand, or reboot: %w", device, err))
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	h.ledger.Claim.Swap = nil
	return h.ledger.Save()
}
