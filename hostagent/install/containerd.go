package install

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/fromzero-dev/fromzero/hostagent/install/ledger"
	"github.com/fromzero-dev/fromzero/hostagent/install/source"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const (
	containerdUnit       = "containerd.service"
	containerdUnitFile   = "/etc/systemd/system/" + containerdUnit
	containerdConfigFile = "/etc/containerd/config.toml"
	containerdEnvFile    = "/var/lib/byoh/containerd.env"
)

const containerdUnitText = `# Written by byoh-hostagent. If you edit this file, the agent takes containerd for yours.
[Unit]
Description=containerd
After=network.target local-fs.target

[Service]
Type=notify
EnvironmentFile=-` + containerdEnvFile + `
ExecStart=%s
Restart=always
RestartSec=2
# Containers have cgroups of their own, and outlive a restart.
Delegate=yes
KillMode=process
TasksMax=infinity
LimitNOFILE=1048576
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
`

// containerdConfig is in the one format that containerd 1.6, 1.7 and 2 all read.
const containerdConfig = `# Written by byoh-hostagent. If you edit this file, the agent leaves it alone.
version = 2

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
    SystemdCgroup = true
`

func isRuntimeProgram(name string) bool {
	return name == "runc" || name == "ctr" || strings.HasPrefix(name, "containerd") || strings.HasPrefix(name, "ctd-")
}

func configuresContainerd(file string) bool {
	return strings.HasPrefix(file, "/etc/containerd/") || strings.Contains(file, "/systemd/system/"+containerdUnit)
}

func (h *host) containerdFiles(contents *source.Contents) []ledger.Placement {
	program := cmp.Or(system.FindProgram(h.sys, "containerd"), path.Join(programFolder, "containerd"))
	files := []ledger.Placement{{Path: containerdUnitFile, Text: fmt.Sprintf(containerdUnitText, program), Mode: 0o644}}
	if contents.Settings[containerdConfigFile] == "" {
		files = append(files, ledger.Placement{Path: containerdConfigFile, Text: containerdConfig, Mode: 0o644})
	}
	return files
}
