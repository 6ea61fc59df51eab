#!/usr/bin/env bash
# Points LINK at a file of a conda-forge package, first installing the package beside it.
set -euo pipefail

if (($# != 4)); then
  echo "usage: conda-tool.sh LINK PACKAGE VERSION FILE" >&2
  exit 2
fi
link=$1 package=$2 version=$3 file=$4
prefix=$(dirname "$link")/$package-$version

install() {
  local conda variable
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    variable=$(basename "$link" | tr 'a-z-' 'A-Z_')
    echo "$(basename "$link") is missing: install micromamba, mamba or conda, or set $variable to the path of your own ($version)" >&2
    exit 1
  fi
  echo "Installing $package $version from conda-forge"
  rm -rf "$prefix" # Whatever an interrupted run left.
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package=$version" >/dev/null
  touch "$prefix/.installed"
}

[[ -e $prefix/.installed ]] || install
[[ $link -ef $prefix/$file ]] || ln -sfn "$prefix/$file" "$link"
