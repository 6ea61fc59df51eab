package join

import (
	"cmp"
	"fmt"
	"strings"

	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// ProxyUnit runs kube-proxy where the cluster does not.
const ProxyUnit = "kube-proxy.service"

const (
	bootstrapFile   = "/etc/kubernetes/bootstrap-kubeconfig"
	caFile          = "/etc/kubernetes/pki/ca.crt"
	proxyConfigFile = "/var/lib/kube-proxy/kube-proxy-config.yaml"
	// resolvedFile names the servers behind systemd-resolved, whose own address on loopback no pod can reach.
	resolvedFile = "/run/systemd/resolve/resolv.conf"
)

func planTLSBootstrap(in Input) (Plan, error) {
	for _, key := range []string{infrav1.JoinKubeconfigKey, infrav1.JoinCAKey, infrav1.JoinKubeletConfigKey} {
		if len(in.Secret[key]) == 0 {
			return Plan{}, fmt.Errorf("the join Secret has no %s", key)
		}
	}
	var config kubeletv1.KubeletConfiguration
	if err := yaml.Unmarshal(in.Secret[infrav1.JoinKubeletConfigKey], &config); err != nil {
		return Plan{}, fmt.Errorf("the cluster's ConfigMap kube-system/kubelet-config does not parse: %w", err)
	}
	flags := []string{"--bootstrap-kubeconfig=" + bootstrapFile, "--client-ca-file=" + caFile, "--rotate-certificates=true"}
	var taints []string
	for _, taint := range in.Claim.NodeTaints {
		taints = append(taints, taint.ToString())
	}
	if len(taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(taints, ","))
	}
	// The cluster's settings were made for its other hosts, whose runtime and resolver this one may lack.
	endpoint := cmp.Or(config.ContainerRuntimeEndpoint, defaultRuntimeEndpoint)
	if found := cmp.Or(in.RuntimeEndpoint, endpoint); found != endpoint && (config.ContainerRuntimeEndpoint == "" || !in.Has(endpoint)) {
		endpoint, flags = found, append(flags, "--container-runtime-endpoint="+found)
	}
	if named := ptr.Deref(config.ResolverConfig, ""); named != "" && !in.Has(named) {
		flags = append(flags, "--resolv-conf=/etc/resolv.conf")
	} else if config.ResolverConfig == nil && in.Has(resolvedFile) {
		flags = append(flags, "--resolv-conf="+resolvedFile)
	}
	units, err := kubeletFiles(in, "", flags...)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Programs:        []string{"kubelet"},
		RuntimeEndpoint: endpoint,
		CgroupDriver:    cmp.Or(config.CgroupDriver, "cgroupfs"),
		RefusesCgroupV1: ptr.Deref(config.FailCgroupV1, true),
		RefusesSwap:     ptr.Deref(config.FailSwapOn, true),
		Trees:           nodeTrees,
		Units:           []string{KubeletUnit},
		Files: append(units,
			File{Path: bootstrapFile, Content: in.Secret[infrav1.JoinKubeconfigKey], Mode: 0o600},
			File{Path: caFile, Content: in.Secret[infrav1.JoinCAKey], Mode: 0o644},
			File{Path: kubeletConfigFile, Content: in.Secret[infrav1.JoinKubeletConfigKey], Mode: 0o644},
		),
	}
	plan.addKubeProxy(in)
	return plan, nil
}

func (p *Plan) addKubeProxy(in Input) {
	_, optional := in.Secret[infrav1.JoinProxyOptionalKey]
	program, kubeconfig := in.Programs["kube-proxy"], in.Secret[infrav1.JoinProxyKubeconfigKey]
	if len(kubeconfig) == 0 || optional && program == "" {
		return
	}
	unit := fmt.Appendf(nil, baseUnit+"\n"+serviceTemplate, "Kubernetes network proxy", "",
		program+" --config="+proxyConfigFile+" --hostname-override="+in.HostName)
	p.Programs = append(p.Programs, "kube-proxy")
	p.Units = append(p.Units, ProxyUnit)
	p.Files = append(p.Files,
		File{Path: infrav1.KubeProxyKubeconfigFile, Content: kubeconfig, Mode: 0o600},
		File{Path: proxyConfigFile, Content: in.Secret[infrav1.JoinProxyConfigKey], Mode: 0o644},
		File{Path: "/etc/systemd/system/" + ProxyUnit, Content: unit, Mode: 0o644},
	)
}
