#!/usr/bin/env bash
# Points LINK at the root filesystem of virtual test hosts, first building it beside it: Debian 13 with its kernel and
# containerd 1.7, and containerd 2 under /opt for the hosts that ask for it.
set -euo pipefail
# shellcheck source=hack/debootstrap.sh
source "$(dirname "$0")/debootstrap.sh"

link=${1:?usage: debian-vm.sh LINK}
packages=$node_packages,udev,e2fsprogs,nfs-common,nfs-kernel-server,linux-base

add_kernel_and_containerd() {
  local root=$1
  sed 's/ trixie / forky /' "$root/etc/apt/sources.list" >"$root/etc/apt/sources.list.d/forky.list"
  # A mirror may need the machine's own settings for apt.
  apt-config dump Acquire | grep -v IndexTargets >"$root/etc/apt/apt.conf.d/machine"
  # The kernel is only unpacked: it has the disk's driver built in, and so needs no initrd.
  chroot "$root" bash -euc '
    cd /tmp
    apt-get update --quiet
    kernel=$(apt-cache depends linux-image-cloud-amd64/trixie | awk "/Depends: linux-image/ { print \$2 }")
    apt-get download --quiet "$kernel" containerd/forky
    dpkg-deb --extract containerd_*.deb /opt/containerd-2
    dpkg-deb --fsys-tarfile linux-image*.deb | tar -x --keep-directory-symlink -C /
    depmod "${kernel#linux-image-}"
    ln -s /boot/vmlinuz-* /vmlinuz --relative
    rm -r /tmp/*.deb /var/lib/apt/lists/* /etc/apt/{sources.list.d/forky.list,apt.conf.d/machine} /usr/share/{doc,locale,man}'
}

bootstrap "$link" trixie "$packages" add_kernel_and_containerd
