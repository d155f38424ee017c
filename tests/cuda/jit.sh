#!/bin/sh
# Runs the example gears-jit, whose path is the argument, on a GPU and under the check. It fails by
# itself if a round ran an earlier round's kernel, or if the check has a finding.
if ! "$1" --device cuda --rounds 1 2>&1 | grep -- '--device cuda: '; then
    GEARS_CHECK=1 exec "$1" --device cuda --rounds 6 --length 1000
fi
echo "skipped: there is no GPU"
exit 77
