package install

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	installScriptFile   = "/var/lib/byoh/install.sh"
	uninstallScriptFile = "/var/lib/byoh/uninstall.sh"

	maxUninstallTries = 10

	// scriptWrapper keeps a script's output on the host, and passes on only its last line that is no trace:
	// installers run with set -x, and a trace can hold secrets.
	scriptWrapper = `(umask 077 && : >"$2") && bash "$1" >"$2" 2>&1 && exit
status=$?
grep -av '^+' "$2" | tail -n 1 >&2
exit $status`
)

var (
	// placeholder matches those of the installer contract. Any other braces are the script's own.
	placeholder = regexp.MustCompile(`\{\{\s*\.(BundleDownloadPath|Hostname)\s*\}\}`)
	// plainWord means the same to bash inside quotes and outside them.
	plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)
)

// runInstallScript runs a third party's script, once for each claim.
func (h *host) runInstallScript(ctx context.Context, secret map[string][]byte, proxy infrav1.Proxy) error {
	if h.ledger.Claim.ScriptRan {
		return nil
	}
	// The join Secret is gone by the time of the release, and half an install needs undoing too.
	if uninstall := secret[infrav1.UninstallScriptKey]; len(uninstall) > 0 {
		if err := h.writeScript(uninstallScriptFile, uninstall); err != nil {
			return err
		}
	}
	if err := h.writeScript(installScriptFile, secret[infrav1.InstallScriptKey]); err != nil {
		return err
	}
	if err := h.runScript(ctx, installScriptFile, proxyEnvironment(proxy)); err != nil {
		return err
	}
	h.ledger.Claim.ScriptRan = true
	return h.ledger.Save()
}

// runUninstallScript runs at every release, since only the third party knows what its install changed.
func (h *host) runUninstallScript(ctx context.Context) error {
	claim := &h.ledger.Claim
	if system.Exists(h.sys, uninstallScriptFile) {
		if claim.UninstallTries >= maxUninstallTries {
			return fmt.Errorf("gave up after %d tries; clean the host by hand and then remove %s: %s",
				claim.UninstallTries, uninstallScriptFile, claim.UninstallFailure)
		}
		if err := h.runScript(ctx, uninstallScriptFile, nil); err != nil {
			claim.UninstallTries, claim.UninstallFailure = claim.UninstallTries+1, err.Error()
			return errors.Join(err, h.ledger.Save())
		}
	}
	claim.ScriptRan, claim.UninstallTries, claim.UninstallFailure = false, 0, ""
	return errors.Join(system.Remove(h.sys, installScriptFile), h.ledger.Save())
}

func (h *host) writeScript(file string, script []byte) error {
	hostname, err := h.sys.Hostname()
	if err != nil {
		return err
	}
	values := map[string]string{"BundleDownloadPath": h.DownloadPath, "Hostname": strings.ToLower(hostname)}
	script = placeholder.ReplaceAllFunc(script, func(match []byte) []byte {
		value := values[string(placeholder.FindSubmatch(match)[1])]
		if !plainWord.MatchString(value) {
			err = fmt.Errorf("the installer's script asks for %s, and bash would not read %q as plain text", match, value)
		}
		return []byte(value)
	})
	if err != nil {
		return err
	}
	return system.WriteFile(h.sys, file, script, 0o600)
}

// runScript runs a script, and removes it and its output if it succeeds.
func (h *host) runScript(ctx context.Context, script string, environment []string) error {
	output := strings.TrimSuffix(script, ".sh") + ".log"
	command := system.Command{Args: []string{"bash", "-c", scriptWrapper, "bash", script, output}, Env: environment}
	if _, err := h.sys.Run(ctx, command); err != nil {
		return fmt.Errorf("the installer's %s failed, and its output is in %s on the host: %w", path.Base(script), output, err)
	}
	return errors.Join(system.Remove(h.sys, output), system.Remove(h.sys, script))
}
