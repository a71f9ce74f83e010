#!/bin/sh
# Builds the CPU image with no container registry, and runs fire.py in it. CI does not run this.
# It needs root, Debian's buildah and mmdebstrap, and up to 30 GB in TMPDIR. Arguments go to `buildah build`.
set -eu
cd "$(dirname "$0")/../.."
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
# These two work inside another container too.
export TMPDIR BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
buildah() { command buildah --root "$TMPDIR/storage" --runroot "$TMPDIR/run" "$@"; }

# In place of python:3.11-slim: Debian's Python 3.11, with python and pip in /usr/local/bin.
mmdebstrap --variant=minbase --include=ca-certificates,netbase,python3-venv,tzdata \
    --customize-hook='chroot "$1" python3 -m venv /usr/local' bookworm "$TMPDIR/base.tar"
base=$(buildah from scratch)
buildah add "$base" "$TMPDIR/base.tar" /
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin "$base"
buildah commit --rm "$base" stand-in

buildah build --pull-never --build-arg BASE_IMAGE=localhost/stand-in --tag plumewatch "$@" .
buildah run "$(buildah from --pull-never plumewatch)" python - <tests/image/fire.py
