// Package ledger is the installer's record on disk. Each change is recorded before it is made, so that after
// a crash it can be finished or undone, and nothing else is ever undone.
package ledger

import (
	"cmp"
	"reflect"

	"github.com/fromzero-dev/fromzero/hostagent/internal/statefile"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	// File is where the ledger is. It exists while the host has any change of the installer's.
	File = "/var/lib/byoh/installed.json"

	formatVersion = 1
)

// Ledger lists the installer's changes to a host.
type Ledger struct {
	Version int `json:"version"`
	// Installed stays from claim to claim.
	Installed Files `json:"installed,omitzero"`
	// Claim is undone at each release.
	Claim Claim `json:"claim,omitzero"`

	sys system.System
}

// Claim is what was changed for the current claim alone.
type Claim struct {
	Files Files `json:"files,omitzero"`
	// Swap holds the priority of each swap device or file that was turned off.
	Swap map[string]int `json:"swap,omitempty"`
	// Sysctls holds the earlier value of each kernel setting that was changed.
	Sysctls map[string]string `json:"sysctls,omitempty"`
	// Enabled and Started name the unit of the operator's runtime, if the installer had to enable or start it.
	Enabled string `json:"enabled,omitempty"`
	Started string `json:"started,omitempty"`
	// ScriptRan says that a third party's install script has succeeded.
	ScriptRan bool `json:"scriptRan,omitempty"`
	// UninstallTries counts the runs of its uninstall script, and UninstallFailure is how the last one ended.
	UninstallTries   int    `json:"uninstallTries,omitempty"`
	UninstallFailure string `json:"uninstallFailure,omitempty"`
}

// Load returns the host's ledger, which is empty if nothing was ever installed.
func Load(sys system.System) (*Ledger, error) {
	stored, err := statefile.Load[Ledger](sys, File, formatVersion)
	if err != nil {
		return nil, err
	}
	ledger := cmp.Or(stored, &Ledger{})
	ledger.sys = sys
	return ledger, nil
}

// Save stores the ledger, or removes it once it lists nothing.
func (l *Ledger) Save() error {
	if reflect.ValueOf(l.Installed).IsZero() && reflect.ValueOf(l.Claim).IsZero() {
		return system.Remove(l.sys, File)
	}
	l.Version = formatVersion
	return statefile.Save(l.sys, File, l)
}
