#!/bin/sh
# Installs those of the named Debian packages that are missing. On other systems it lists them.
set -eu

if ! command -v apt-get >/dev/null; then
  for program in clang++-19 cmake ninja flatc protoc; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing. Install this system's counterparts of these Debian packages:" >&2
    echo "  $*" >&2
    exit 1
  done
  exit 0
fi

missing=
for package in "$@"; do
  dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
