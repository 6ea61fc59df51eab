#!/usr/bin/env bash
# Points LINK at the root filesystem that test hosts boot from, first building it beside it.
# It is plain Debian: what makes it a test host is added at boot by tests/lab/testhost.
set -euo pipefail

link=${1:?usage: debian-rootfs.sh LINK}
suite=bookworm
packages=systemd,systemd-sysv,dbus,containerd,runc,iptables,nftables,iproute2,conntrack,procps,busybox-static,kmod,ethtool,socat,ca-certificates
rootfs=$(dirname "$link")/debian-$suite-$(sha256sum <<<"$packages" | cut -c 1-8)

build() {
  if ! command -v debootstrap >/dev/null; then
    echo "the test hosts' root filesystem is missing: install debootstrap, or set HOST_ROOTFS to the path of your own" >&2
    exit 1
  fi
  # Use the mirror that apt uses. Where apt knows none, debootstrap has its own default.
  # shellcheck disable=SC2016 # $(REPO_URI) is apt's placeholder.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p || true)

  # An interrupted build must not pass for a finished one.
  mkdir -p "$(dirname "$rootfs")"
  partial=$(mktemp -d "$rootfs.XXXXXX")
  trap 'rm -rf --one-file-system "$partial" "$partial.log"' EXIT
  chmod 755 "$partial"

  echo "Building the test hosts' root filesystem; this takes a few minutes, once"
  # In a mount namespace of its own, debootstrap can leave nothing mounted.
  if ! unshare --mount debootstrap --variant=minbase --include="$packages" \
    "$suite" "$partial" ${mirror:+"$mirror"} >"$partial.log"; then
    tail "$partial.log" >&2
    exit 1
  fi
  rm -f "$partial"/var/cache/apt/archives/*.deb
  mv -T "$partial" "$rootfs"
}

[[ -d $rootfs ]] || build
[[ $link -ef $rootfs ]] || ln -sfn "$rootfs" "$link"
