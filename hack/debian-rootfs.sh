#!/usr/bin/env bash
# Points LINK at the root filesystem that quick test hosts boot from, first building it beside it.
# It is plain Debian: what makes it a test host is added at boot by tests/lab/testhost.
set -euo pipefail
# shellcheck source=hack/debootstrap.sh
source "$(dirname "$0")/debootstrap.sh"

bootstrap "${1:?usage: debian-rootfs.sh LINK}" bookworm "$node_packages,keepalived"
