#!/bin/sh
# Usage: packages.sh PACKAGE...
# On Debian and Ubuntu, installs those that are missing, and says so first. Elsewhere, names them.
set -eu

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "Gears needs your system's counterparts of these Debian packages: $*"
    exit 0
fi

# A program that came from elsewhere, such as a newer CMake, will do.
is_present() {
    command -v "$1" >/dev/null ||
        [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

for package in "$@"; do
    shift
    is_present "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    else
        sudo "$@"
    fi
}

echo "Installing the missing packages with apt-get: $*"
as_root apt-get update -qq || echo "Could not refresh the package lists; trying with the old ones."
if ! as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"; then
    echo "Could not install them. Run this as root, and try again: apt-get install $*" >&2
    exit 1
fi
