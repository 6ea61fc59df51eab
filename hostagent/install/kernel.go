package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/install/ledger"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	sysctlFolder  = "/etc/sysctl.d"
	modulesFolder = "/etc/modules-load.d"
)

// hasModule looks for the feature where it can, since a module that is built in may show nowhere else.
func (h *host) hasModule(name string) bool {
	switch name {
	case "br_netfilter":
		return system.Exists(h.sys, "/proc/sys/net/bridge")
	case "overlay":
		filesystems, _ := os.ReadFile(h.sys.Path("/proc/filesystems"))
		return slices.Contains(strings.Fields(string(filesystems)), name)
	}
	return system.Exists(h.sys, path.Join("/sys/module", name))
}

// prepareKernel applies the settings now, and has ours applied at each boot. Modules are never unloaded:
// others may have come to use them.
func (h *host) prepareKernel(ctx context.Context, settings kernelSettings) error {
	for _, module := range settings.modules {
		if h.hasModule(module) {
			continue
		}
		if _, err := system.Run(ctx, h.sys, modprobe.name, module); err != nil {
			return fmt.Errorf("loading the kernel module %s: %w", module, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.sysctls)) {
		setting := settings.sysctls[name]
		if err := h.setSysctl(name, setting.value); err != nil && !setting.mayFail {
			return fmt.Errorf("setting %s: %w", name, err)
		}
	}
	return h.place(&h.ledger.Claim.Files,
		ledger.Placement{Path: modulesFolder + "/fromzero.conf", Text: strings.Join(nodeModules, "\n") + "\n", Mode: 0o644},
		// Named to follow 99-sysctl.conf, where hardening guides turn forwarding off.
		ledger.Placement{Path: sysctlFolder + "/99-zz-fromzero.conf", Text: strings.Join(nodeSysctls, " = 1\n") + " = 1\n", Mode: 0o644},
	)
}

func (h *host) setSysctl(name, value string) error {
	content, err := os.ReadFile(h.sysctlFile(name))
	earlier := strings.TrimSpace(string(content))
	if err != nil || earlier == value {
		return err
	}
	claim := &h.ledger.Claim
	if claim.Sysctls == nil {
		claim.Sysctls = map[string]string{}
	}
	if _, recorded := claim.Sysctls[name]; !recorded {
		claim.Sysctls[name] = earlier
		if err := h.ledger.Save(); err != nil {
			return err
		}
	}
	return h.writeSysctl(name, value)
}

// writeSysctl leaves a setting alone that has the value already, since it may be one that cannot be written.
func (h *host) writeSysctl(name, value string) error {
	content, err := os.ReadFile(h.sysctlFile(name))
	if err != nil || strings.TrimSpace(string(content)) == value {
		return err
	}
	return os.WriteFile(h.sysctlFile(name), []byte(value+"\n"), 0o644)
}

func (h *host) restoreSysctls() error {
	claim := &h.ledger.Claim
	if claim.Sysctls == nil {
		return nil
	}
	var failures []error
	for name, value := range claim.Sysctls {
		// After a reboot its module may not be loaded.
		if err := h.writeSysctl(name, value); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, fmt.Errorf("restoring %s: %w", name, err))
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	claim.Sysctls = nil
	return h.ledger.Save()
}

func (h *host) sysctlFile(name string) string {
	return h.sys.Path(path.Join("/proc/sys", flipSeparators.Replace(name)))
}
