#!/usr/bin/env bash
# Fails unless the generated files are exactly what `make generate` writes.
# It works on a copy, so the checkout is left as it is.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

# Leaving the generated files out also catches one whose source is gone.
tar -c --exclude ./.git --exclude ./.lab --exclude ./bin --exclude ./dist \
  --exclude 'zz_generated.*' --exclude './config/crd/bases/*' . | tar -x -C "$copy"
make --silent --no-print-directory -C "$copy" generate

for folder in apis charts config docs internal; do
  if ! diff -ru "$folder" "$copy/$folder"; then
    echo "generated files are stale: run make generate" >&2
    exit 1
  fi
done
