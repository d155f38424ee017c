#!/bin/sh
# Usage: check.sh MODEL.pml RIGHT_VARIANTS WRONG_VARIANTS
# Spin must find no error in the model or its right variants, and an error in each wrong one.
set -eu

if ! command -v spin >/dev/null; then
    echo "skipped: spin is not installed"
    exit 77
fi

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$1" "$folder/model.pml"
cd "$folder"

expect() {
    spin "-D$1" -a model.pml
    cc -w -DSAFETY -o pan pan.c
    ./pan -w16 >log
    if ! grep -q "errors: $2\$" log || grep -q "max search depth too small" log; then
        cat log
        echo "$1: expected $2 errors"
        exit 1
    fi
    echo "$1: $2 errors, as expected"
}

for variant in AS_IT_STANDS $2; do
    expect "$variant" 0
done
for variant in $3; do
    expect "$variant" 1
done
