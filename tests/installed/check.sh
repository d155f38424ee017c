#!/bin/sh
# Usage: check.sh BUILD_FOLDER HAS_NVCC
# Installs a build, and builds the project in this folder against that.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --prefix "$scratch/the prefix" >/dev/null
cmake -S "$(dirname "$0")" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/the prefix" \
    -DGEARS_CUDA="$2" >/dev/null
cmake --build "$scratch/build" >/dev/null
"$scratch/build/consumer" >"$scratch/output"
grep -q '^Gears [0-9]' "$scratch/output"
if [ "$2" = TRUE ]; then
    grep -q '\.entry least' "$scratch/output"
    grep -q '\.loc' "$scratch/output"
else
    [ "$(wc -l <"$scratch/output")" -eq 1 ]
fi
