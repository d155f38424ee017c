#!/bin/sh
# Usage: taskflow.sh FOLDER
# Debian has no Taskflow 4. If micromamba is there, this fetches it from conda-forge into FOLDER.
# A failure is no error: the benchmarks then name Taskflow as left out.
set -eu

if [ ! -d "$1/include/taskflow" ] && command -v micromamba >/dev/null; then
    echo "Fetching Taskflow from conda-forge into $1"
    micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
        'taskflow=4' || echo "Could not fetch Taskflow." >&2
fi
