# shellcheck shell=bash
# What the scripts that build test hosts' root filesystems share.

# shellcheck disable=SC2034 # The scripts that source this file use it.
node_packages=systemd,systemd-sysv,dbus,containerd,runc,iptables,nftables,iproute2,conntrack,procps,busybox-static,kmod,ethtool,socat,ca-certificates

# Use the mirror that apt uses.
# shellcheck disable=SC2016 # $(REPO_URI) is apt's placeholder.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p || true)

# bootstrap LINK SUITE PACKAGES [FINISH] points LINK at a root filesystem, and builds that if it is not there.
# FINISH is called with its folder.
bootstrap() {
  local link=$1 suite=$2 packages=$3 finish=${4:-true} rootfs
  rootfs=$(dirname "$link")/debian-$suite-$(sha256sum <<<"$packages" | cut -c 1-8)
  if [[ ! -d $rootfs ]]; then
    if ! command -v debootstrap >/dev/null; then
      echo "the test hosts' root filesystem is missing: install debootstrap" >&2
      exit 1
    fi
    # An interrupted build must not pass for a finished one.
    mkdir -p "$(dirname "$rootfs")"
    partial=$(mktemp -d "$rootfs.XXXXXX")
    trap 'rm -rf --one-file-system "$partial" "$partial.log"' EXIT
    chmod 755 "$partial"

    echo "Building a root filesystem of Debian $suite; this takes a few minutes, once"
    # In a mount namespace of its own, debootstrap can leave nothing mounted. Where apt knows no mirror, it has its own.
    if ! unshare --mount debootstrap --variant=minbase --include="$packages" "$suite" "$partial" ${mirror:+"$mirror"} >"$partial.log"; then
      tail "$partial.log" >&2
      exit 1
    fi
    "$finish" "$partial"
    rm -f "$partial"/var/cache/apt/archives/*.deb
    mv -T "$partial" "$rootfs"
  fi
  [[ $link -ef $rootfs ]] || ln -sfn "$rootfs" "$link"
}
