// Package service installs the agent as a systemd service, and upgrades it.
package service

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// Unit is the service's name.
const Unit = "byoh-hostagent.service"

// ExitMisconfigured is the exit status for an error that a restart would not correct. It must match
// RestartPreventExitStatus in the unit.
const ExitMisconfigured = 78

// Program is where the service has its binary.
const Program = "/usr/local/bin/byoh-hostagent"

const unitFolder = "/etc/systemd/system/"

const unitText = `[Unit]
Description=Fromzero host agent
Wants=network-online.target
After=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
%sExecStart=%s
Restart=always
RestartSec=5
RestartPreventExitStatus=78

[Install]
WantedBy=multi-user.target
`

// Install copies a binary into place and runs it now and at each boot, with these arguments and with an
// environment of NAME=value entries. Doing it again is how an agent is upgraded.
func Install(ctx context.Context, sys system.System, binary string, args, environment []string) error {
	content, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	if err := system.WriteFile(sys, Program, content, 0o755); err != nil {
		return err
	}
	return start(ctx, sys, Unit, render(args, environment))
}

// start writes a unit, and runs it now and at each boot.
func start(ctx context.Context, sys system.System, name string, text []byte) error {
	// A proxy's address may hold a password.
	if err := system.WriteFile(sys, unitFolder+name, text, 0o600); err != nil {
		return err
	}
	if err := sys.SetUnitEnabled(ctx, name, true); err != nil {
		return err
	}
	if err := sys.ReloadUnits(ctx); err != nil {
		return err
	}
	return sys.RestartUnit(ctx, name)
}

func render(args, environment []string) []byte {
	var settings strings.Builder
	for _, entry := range environment {
		fmt.Fprintf(&settings, "Environment=%s\n", quote(entry))
	}
	command := []string{Program}
	for _, arg := range args {
		command = append(command, strings.ReplaceAll(quote(arg), "$", "$$")) // Only a command has variables.
	}
	return fmt.Appendf(nil, unitText, settings.String(), strings.Join(command, " "))
}

// quote keeps text from being read as a directive or a specifier. systemd reads C's escapes, as Go writes them.
func quote(text string) string {
	return strings.ReplaceAll(strconv.Quote(text), "%", "%%")
}
