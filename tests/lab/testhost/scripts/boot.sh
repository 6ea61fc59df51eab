#!/usr/bin/env bash
# Runs as PID 1 of a host's new namespaces: assembles what it sees, then becomes its systemd.
set -euo pipefail
umask 022

dir=$1 rootfs=$2 lab_network=$3 bridge=$4 port=$5 mac=$6 address=$7 gateway=$8
root=$dir/root

plug_in() {
  ip link set lo up
  ip link add eth0 address "$mac" type veth peer name "$port" netns "$lab_network"
  nsenter --net="$lab_network" ip link set "$port" master "$bridge" up
  ip address add "$address" dev eth0
  ip link set eth0 up
  # Kubelet finds its address by this route. It leads no further than the bridge.
  ip route add default via "$gateway"
}

mount_disk() {
  mkdir -p "$root" "$dir/work" "$dir/containerd"
  mount -t overlay -o "lowerdir=$rootfs,upperdir=$dir/disk,workdir=$dir/work" overlay "$root"
  # Containers' overlays cannot be stacked on ours.
  mount --bind -o X-mount.mkdir "$dir/containerd" "$root/var/lib/containerd"
  mount -t tmpfs -o mode=755 tmpfs "$root/run"
}

mount_dev() {
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev"
  mount -t devpts -o X-mount.mkdir,newinstance,ptmxmode=666 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
  ln -s null "$root/dev/kmsg" # Kubelet exits without one.
}

# pretend covers a file of /proc with a value.
pretend() {
  local file
  file=$dir/proc/${1//\//.}
  install -D -m 644 /dev/stdin "$file" <<<"$2"
  mount --bind "$file" "$root/proc/$1"
}

mount_proc() {
  mount -t proc proc "$root/proc"
  # Only the network's settings are the host's own; the rest are the whole machine's.
  mount --bind "$root/proc/sys" "$root/proc/sys"
  mount --bind "$root/proc/sys/net" "$root/proc/sys/net"
  mount -o remount,bind,ro "$root/proc/sys"
  # Kubelet insists on these values, and would try to set them.
  pretend sys/vm/overcommit_memory 1
  pretend sys/vm/panic_on_oom 0
  pretend sys/kernel/panic 10
  pretend sys/kernel/panic_on_oops 1
  pretend sys/kernel/keys/root_maxkeys 1000000
  pretend sys/kernel/keys/root_maxbytes 25000000
  pretend swaps "Filename Type Size Used Priority"
  pretend sys/kernel/random/boot_id "$(</proc/sys/kernel/random/uuid)"
}

mount_sys() {
  mount -t sysfs -o ro sysfs "$root/sys"
  mount --bind -o ro "$dir/pci" "$root/sys/bus/pci"
}

# enter_cgroup moves into a new child of a cgroup, and mounts that as the root of the host's hierarchy.
enter_cgroup() {
  local parent=$1 mount_point=$2 cgroup
  cgroup=$parent/$(basename "$dir")
  mkdir "$cgroup"
  echo "$cgroup" >>"$dir/cgroups" # To be removed at power-off.
  if [[ $mount_point == *cpuset* ]]; then # It starts with no CPUs.
    cat "$parent/cpuset.cpus" >"$cgroup/cpuset.cpus"
    cat "$parent/cpuset.mems" >"$cgroup/cpuset.mems"
  fi
  echo 0 >"$cgroup/cgroup.procs"
  mount --bind -o X-mount.mkdir "$cgroup" "$root$mount_point"
}

mount_cgroups() {
  # In version 2 a cgroup with processes, as ours is, cannot hand controllers to a child.
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    enter_cgroup /sys/fs/cgroup /sys/fs/cgroup
    return
  fi
  local controllers ours hierarchy
  mount -t tmpfs -o mode=755 tmpfs "$root/sys/fs/cgroup"
  while IFS=: read -r _ controllers ours; do
    controllers=${controllers#name=}
    hierarchy=/sys/fs/cgroup/${controllers:-unified}
    [[ ! -d $hierarchy ]] || enter_cgroup "$hierarchy$ours" "$hierarchy"
  done <<<"$(</proc/self/cgroup)"
  find /sys/fs/cgroup -maxdepth 1 -type l -exec cp -P -t "$root/sys/fs/cgroup" {} +
  # Otherwise systemd would add the hierarchies that the machine lacks, to the whole machine.
  mount -o remount,ro "$root/sys/fs/cgroup"
}

plug_in
mount_disk
mount_dev
mount_proc
mount_sys
mount_cgroups

# Until the root changes, /proc is the machine's and tells our PID there. It is
# published only afterwards, so that no command meant for the host lands on the machine.
read -r pid _ </proc/self/stat
exec 3>"$dir/pid"
cd "$root"
pivot_root . mnt
hash -r
umount --lazy /mnt
mount --make-rshared /
echo "$pid" >&3

exec 3>&- unshare --cgroup setpriv --bounding-set -sys_time,-sys_module,-sys_rawio \
  env -i container=lab /lib/systemd/systemd
