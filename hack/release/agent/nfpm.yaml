# The host agent as a .deb and an .rpm. The service runs a copy in /usr/local/bin, which an upgrade from the cluster may
# replace without touching a file of the package.
name: byoh-hostagent
version: ${VERSION}
arch: ${ARCH}
maintainer: The Fromzero project
description: Offers this machine to a Cluster API management cluster
depends: [systemd]
contents:
- {src: "${PROGRAM}", dst: /usr/bin/byoh-hostagent, expand: true, file_info: {mode: 0755}}
scripts:
  postinstall: hack/release/agent/postinstall.sh
  preremove: hack/release/agent/preremove.sh
