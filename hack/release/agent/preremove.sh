#!/bin/sh
# dpkg says "remove" and rpm "0" when this is no upgrade. The credential, the settings and any Node stay.
set -e
case $1 in
remove | 0)
  if [ -e /etc/systemd/system/byoh-hostagent.service ]; then
    systemctl disable --now byoh-hostagent.service
    rm -f /usr/local/bin/byoh-hostagent
  fi
  ;;
esac
