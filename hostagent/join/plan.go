// Package join makes a host a Node: it plans the files and units as data, checks the host, and applies the plan.
package join

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	kubeletapis "k8s.io/kubelet/pkg/apis"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// Where a joined host has its things.
const (
	KubeletUnit       = "kubelet.service"
	KubeletDropIn     = "/etc/systemd/system/kubelet.service.d/99-fromzero.conf"
	kubeletUnitFile   = "/etc/systemd/system/kubelet.service"
	kubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	kubeletClientCert = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	kubeletConfigFile = "/var/lib/kubelet/config.yaml"
	bootstrapFile     = "/etc/kubernetes/bootstrap-kubeconfig"
	caFile            = "/etc/kubernetes/pki/ca.crt"

	defaultRuntimeEndpoint = "unix:///run/containerd/containerd.sock"
)

// nodeTrees are the folders that kubelet, its pods and their network fill.
var nodeTrees = []string{"/etc/kubernetes", "/var/lib/kubelet", "/var/log/pods", "/var/log/containers", "/etc/cni/net.d", "/var/lib/cni"}

const baseUnit = `[Unit]
Description=Kubernetes node agent
Wants=network-online.target
After=network-online.target containerd.service

[Install]
WantedBy=multi-user.target
`

// dropIn holds the command, since a kubelet package's own drop-in would override one in the unit.
const dropIn = `[Unit]
StartLimitIntervalSec=0

[Service]
ExecStart=
ExecStart=%s
Restart=always
RestartSec=2
`

// Input is all that a plan depends on.
type Input struct {
	HostName string
	Claim    infrav1.HostClaim
	// Secret is the data of the claim's join Secret.
	Secret map[string][]byte
	// Kubelet is the path of the binary.
	Kubelet string
	// NeedsUnit says that the host has no kubelet unit of its own.
	NeedsUnit bool
}

// File is a file as it should be.
type File struct {
	Path    string
	Content []byte
	Mode    fs.FileMode
}

// Plan is what joining does to a host.
type Plan struct {
	Files           []File
	RuntimeEndpoint string
	RefusesSwap     bool
}

// NewPlan works out a join without touching the host.
func NewPlan(in Input) (Plan, error) {
	for _, key := range []string{infrav1.JoinKubeconfigKey, infrav1.JoinCAKey, infrav1.JoinKubeletConfigKey} {
		if len(in.Secret[key]) == 0 {
			return Plan{}, fmt.Errorf("the join Secret has no %s", key)
		}
	}
	var config kubeletv1.KubeletConfiguration
	if err := yaml.Unmarshal(in.Secret[infrav1.JoinKubeletConfigKey], &config); err != nil {
		return Plan{}, fmt.Errorf("the cluster's ConfigMap kube-system/kubelet-config does not parse: %w", err)
	}
	command, err := kubeletCommand(in)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		RuntimeEndpoint: cmp.Or(config.ContainerRuntimeEndpoint, defaultRuntimeEndpoint),
		RefusesSwap:     ptr.Deref(config.FailSwapOn, true),
		Files: []File{
			{bootstrapFile, in.Secret[infrav1.JoinKubeconfigKey], 0o600},
			{caFile, in.Secret[infrav1.JoinCAKey], 0o644},
			{kubeletConfigFile, in.Secret[infrav1.JoinKubeletConfigKey], 0o644},
			{KubeletDropIn, fmt.Appendf(nil, dropIn, strings.Join(command, " ")), 0o644},
		},
	}
	if in.NeedsUnit {
		plan.Files = append(plan.Files, File{kubeletUnitFile, []byte(baseUnit), 0o644})
	}
	return plan, nil
}

// kubeletCommand admits only text in the grammar of labels, which means nothing special to systemd.
func kubeletCommand(in Input) ([]string, error) {
	var problems []error
	check := func(what, key, value string) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
			problems = append(problems, fmt.Errorf("%s %q=%q: %s", what, key, value, faults[0]))
		}
	}
	check("host name", corev1.LabelHostname, in.HostName)
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(in.Claim.NodeLabels)) {
		check("label", key, in.Claim.NodeLabels[key])
		if kubeletMaySet(key) {
			labels = append(labels, key+"="+in.Claim.NodeLabels[key])
		}
	}
	for _, taint := range in.Claim.NodeTaints {
		check("taint", taint.Key, taint.Value)
		check("effect of taint", taint.Key, string(taint.Effect))
		taints = append(taints, taint.ToString())
	}
	command := []string{
		in.Kubelet,
		"--config=" + kubeletConfigFile,
		"--bootstrap-kubeconfig=" + bootstrapFile,
		"--kubeconfig=" + kubeletKubeconfig,
		"--client-ca-file=" + caFile,
		"--rotate-certificates=true",
		"--hostname-override=" + in.HostName,
		"--provider-id=" + infrav1.ProviderID(in.HostName),
		"--node-labels=" + strings.Join(labels, ","),
	}
	if len(taints) > 0 {
		command = append(command, "--register-with-taints="+strings.Join(taints, ","))
	}
	return command, errors.Join(problems...)
}

// kubeletMaySet is false for the labels that kubelet refuses to start with. The manager adds those.
func kubeletMaySet(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	reserved := qualified && (strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io"))
	return !reserved || kubeletapis.IsKubeletLabel(key)
}
