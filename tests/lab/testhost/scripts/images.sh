#!/usr/bin/env bash
# Runs on a host: makes one of its images, as there is no registry to pull from.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir layer

# load turns the layer into an image that has the names given.
load() {
  local names
  printf -v names '"%s",' "$@"
  tar -cf layer.tar -C layer .
  cat >config.json <<END
{
  "os": "linux",
  "architecture": "$(dpkg --print-architecture)",
  "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/bin"], "Cmd": ["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d ' ' -f 1)"]}
}
END
  echo '[{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": ['"${names%,}"']}]' >manifest.json
  tar -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import -
}

# add copies files of the host into the layer, with the libraries that they need.
add() {
  { printf '%s\n' "$@" && { ldd "$@" || true; } | grep -oP '/\S+(?= \(0x)'; } | sort -u | xargs cp --dereference --parents -t layer
}

add_iptables() {
  add /usr/sbin/xtables-nft-multi /usr/lib/*/xtables/*.so
  local name
  for name in ip{,6}tables{,-save,-restore}; do
    ln -s xtables-nft-multi "layer/usr/sbin/$name"
  done
}

add_busybox() {
  install -D /bin/busybox layer/bin/busybox
  chroot layer /bin/busybox --install -s /bin
}

busybox_image() {
  add_busybox
  load lab.invalid/pause:latest "$1"
}

keepalived_image() {
  add_busybox
  add /usr/sbin/keepalived /usr/bin/socat /etc/passwd
  mkdir -p layer/run layer/tmp
  load "$1"
}

# kubeadm_image reads a program from stdin.
kubeadm_image() {
  local program=$1 name=$2
  install -D /dev/stdin "layer/usr/local/bin/$program"
  add /usr/bin/true # For the loader and libc.
  [[ $program != kube-proxy ]] || add_iptables
  load "$name"
}

"$@"
