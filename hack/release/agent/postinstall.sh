#!/bin/sh
# A host that has the service gets the new program, with its settings kept. Kubelet is not restarted.
set -e
if [ -e /etc/systemd/system/byoh-hostagent.service ]; then
  # A proxy that is meant for the package manager must not replace the agent's.
  env -i /usr/bin/byoh-hostagent install-service
else
  echo "To enrol this host, run: byoh-hostagent install-service --bootstrap-kubeconfig FILE"
fi
