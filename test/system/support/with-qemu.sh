#!/usr/bin/env bash
# Runs a command that may start arm64 programs. It must be in a user and a mount namespace of its own, where the
# registration below is private.
set -euo pipefail
if grep -Eq '^\s*0\s+0\s+4294967295$' /proc/self/uid_map; then
  echo 'Not in a user namespace: refusing to change binfmt_misc for the whole machine.' >&2
  exit 1
fi
mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
exec "$@"
