#!/usr/bin/env bash
# Runs on a host: makes its images from Debian's static busybox, as there is no registry to pull from.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

install -D /bin/busybox layer/bin/busybox
chroot layer /bin/busybox --install -s /bin
tar -cf layer.tar -C layer .

cat >config.json <<END
{
  "os": "linux",
  "architecture": "$(dpkg --print-architecture)",
  "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d ' ' -f 1)"]}
}
END
cat >manifest.json <<END
[{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": ["lab.invalid/pause:latest", "$1"]}]
END
tar -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import -
