#!/usr/bin/env bash
# Prints the folder of an OCI layout whose `latest` is a linux/arm64 Debian with `nodejs` or `python3`.
# It is made once, by tools other than ours, and kept outside the repository.
set -euo pipefail
package=$1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hireable-test
layout=$cache/$package-$(sha256sum <"$0" | cut -c1-12)
mkdir -p "$cache"

exec 9>"$layout.lock"
flock 9
if [ ! -d "$layout" ]; then
  work=$(mktemp -d -p "$cache")
  trap 'rm -rf "$work"' EXIT
  root=$work/root
  TMPDIR=/tmp mmdebstrap --quiet --variant=extract --arch=arm64 --include="$package,busybox" trixie "$root" >&2
  rm -rf "$root"/dev/* "$root"/var/{cache,lib}/apt
  mkdir -p "$root/proc"
  for dir in bin lib sbin; do ln -s "usr/$dir" "$root/$dir"; done
  for tool in sh env; do ln -sf busybox "$root/usr/bin/$tool"; done
  printf '%s\n' 'root:x:0:0::/root:/bin/sh' 'node:x:1000:1000::/tmp:/bin/sh' >"$root/etc/passwd"
  echo '127.0.0.1 localhost' >"$root/etc/hosts"
  tar -C "$root" -cf "$work/layer.tar" .

  image=$work/layout:latest
  umoci init --layout "$work/layout"
  umoci new --image "$image"
  umoci raw add-layer --image "$image" "$work/layer.tar"
  umoci config --image "$image" --architecture arm64 --os linux --config.env PATH=/usr/local/bin:/usr/bin:/bin
  umoci gc --layout "$work/layout"
  mv "$work/layout" "$layout"
fi
echo "$layout"
