#!/usr/bin/env bash
# Runs a command that may start arm64 programs and change to any user, as a container build does. Needs root.
set -euo pipefail
unshare --user --mount sh -c 'until grep -q 65536 /proc/self/gid_map; do :; done; exec "$@"' sh \
  "$(dirname "$0")/../test/system/support/with-qemu.sh" "$@" &
until [ "$(readlink /proc/$!/ns/user)" != "$(readlink /proc/self/ns/user)" ]; do :; done
echo '0 0 65536' >/proc/$!/uid_map
echo '0 0 65536' >/proc/$!/gid_map
wait $!
