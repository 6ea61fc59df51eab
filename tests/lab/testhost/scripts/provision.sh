#!/usr/bin/env bash
# Fills a new host's disk with what sets it apart from plain Debian.
set -euo pipefail
umask 022

disk=$1 name=$2 address=$3 pod_range=$4 kubelet=$5 kubeadm=$6 cni_plugins=$7

put() { install -D -m 644 /dev/stdin "$disk$1"; }

put /etc/hostname <<<"$name"
put /etc/resolv.conf </dev/null
tr -d - </proc/sys/kernel/random/uuid | put /etc/machine-id
put /etc/hosts <<END
127.0.0.1 localhost
$address $name
END

# A real host has this from its kernel, and kube-proxy's pod mounts it.
mkdir -p "$disk/usr/lib/modules"

install -D -t "$disk/usr/local/bin" "$kubelet" "$kubeadm"
install -D -t "$disk/opt/cni/bin" "$cni_plugins"/{bridge,host-local,loopback,portmap}

put /etc/cni/net.d/10-lab.conflist <<END
{
  "cniVersion": "1.0.0",
  "name": "lab",
  "plugins": [{
    "type": "bridge",
    "bridge": "cni0",
    "isDefaultGateway": true,
    "hairpinMode": true,
    "ipam": {"type": "host-local", "subnet": "$pod_range", "dataDir": "/run/cni-addresses"}
  }]
}
END

put /etc/containerd/config.toml <<END
version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "lab.invalid/pause:latest"
  # The machine may lack CAP_SYS_RESOURCE, and its AppArmor profiles are not ours to load.
  restrict_oom_score_adj = true
  disable_apparmor = true

# Debian 13 builds containerd 1.7 to look elsewhere.
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { SystemdCgroup = true }
END

# These would act on the kernel that the host shares with the machine, or look for a network.
mkdir -p "$disk/etc/systemd/system"
for unit in \
  systemd-{binfmt,modules-load,pstore,random-seed,remount-fs,sysctl}.service systemd-journald-audit.socket \
  sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
  proc-sys-fs-binfmt_misc.automount getty.target console-getty.service e2scrub_reap.service timers.target; do
  ln -s /dev/null "$disk/etc/systemd/system/$unit"
done
