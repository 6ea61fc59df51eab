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
  { printf '%s\n' "$@" && ldd "$@" | grep -oP '/\S+(?= \(0x)'; } | sort -u | xargs cp --dereference --parents -t layer
}

add_iptables() {
  add /usr/sbin/xtables-nft-multi /usr/lib/*/xtables/*.so
  local name
  for name in ip{,6}tables{,-save,-restore}; do
    ln -s xtables-nft-multi "layer/usr/sbin/$name"
  done
}

busybox_image() {
  install -D /bin/busybox layer/bin/busybox
  chroot layer /bin/busybox --install -s /bin
  load lab.invalid/pause:latest "$1"
}

# kubeadm_image reads a program from stdin, and names its image as kubeadm will ask for it.
kubeadm_image() {
  local repository=$1 program=$2 name
  install -D /dev/stdin "layer/usr/local/bin/$program"
  add /usr/bin/true # For the loader and libc.
  [[ $program != kube-proxy ]] || add_iptables
  name=$(kubeadm config images list --image-repository "$repository" --kubernetes-version "$(kubeadm version -o short)" | grep "/$program:")
  load "$name"
}

"$@"
