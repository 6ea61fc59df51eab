#!/usr/bin/env bash
# Makes a virtual host's disks, from the shared root filesystem and what provision.sh has written.
set -euo pipefail
umask 022

dir=$1 rootfs=$2 guest_agent=$3 address=$4 gateway=$5 containerd2=$6
root=$dir/root

mkdir "$root" "$dir/work"
mount -t overlay -o "lowerdir=$rootfs,upperdir=$dir/disk,workdir=$dir/work" overlay "$root"
put() { install -D -m 644 /dev/stdin "$root$1"; }

# With a kernel of its own, it may load modules and set sysctls as any host does.
rm "$root"/etc/systemd/system/systemd-{modules-load,sysctl,remount-fs}.service
rm "$root"/etc/systemd/system/multi-user.target.wants/nfs-*
put /etc/fstab <<<'/dev/nvme0n1 / ext4 defaults 0 0'
put /etc/modules-load.d/lab.conf <<<virtio_net
[[ $containerd2 != true ]] || cp "$root"/opt/containerd-2/usr/bin/* "$root/usr/bin"
rm -r "$root/opt/containerd-2"

install "$guest_agent" "$root/usr/local/sbin/guestagent"
put /etc/systemd/system/guestagent.service <<END
[Unit]
After=systemd-modules-load.service
Before=network.target containerd.service
[Service]
Environment=HOME=/root
ExecStartPre=ip address replace $address dev eth0
ExecStartPre=ip link set eth0 up
ExecStartPre=ip route replace default via $gateway
ExecStart=/usr/local/sbin/guestagent
Restart=always
END
ln -s ../guestagent.service "$root/etc/systemd/system/multi-user.target.wants"

# Without these, the first boot runs units that no later one does.
touch -d tomorrow "$root"/{etc,var}/.updated
mke2fs -q -t ext4 -E lazy_itable_init=0 -d "$root" "$dir/root.img" 6G
truncate --size 256M "$dir/spare.img"
