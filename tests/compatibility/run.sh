#!/usr/bin/env bash
# Usage: run.sh BUILD_FOLDER [CTEST_OPTION]...
# Builds release 1.0's examples and tests against its own headers, and runs them on the libraries in
# BUILD_FOLDER. It exits with 77, for a skip, if the git history lacks that release.
set -euo pipefail
release=4faf9e2
here=$(realpath "$(dirname "$0")")
today=$(realpath "$1")
folder=$today/compatibility
jobs=$(nproc)

if ! git -C "$here" cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "skipped: the git history lacks release 1.0, which is commit $release"
    exit 77
fi
mkdir -p "$folder/release"
git -C "$here/../.." archive "$release" | tar -x -C "$folder/release"

cmake -S "$here" -B "$folder/build" -G Ninja -DRELEASE="$folder/release" -DTODAY="$today" \
    -DCMAKE_C_FLAGS=-O1 --log-level=WARNING >/dev/null
cmake --build "$folder/build" --parallel "$jobs" -- --quiet

echo "Left out, for the reasons in $here/left_out.txt:"
grep '^[a-z]' "$here/left_out.txt" | sed 's/^/    /'
whole_tests=$(grep '^[a-z][^ ]*$' "$here/left_out.txt" | paste -sd '|')
ctest --test-dir "$folder/build" --parallel "$jobs" --output-on-failure --no-tests=error \
    --exclude-regex "^($whole_tests)\$" "${@:2}"
