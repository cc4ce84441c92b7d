#!/bin/bash
# Builds the example host and the example client of release 0.1.0, against the header of 0.1.0, and
# runs them on today's plugin and today's server.
set -euo pipefail
release=5eb6c99
scratch=$(mktemp -d)
host=
trap '[[ -z $host ]] || kill "$host"; rm -rf "$scratch"' EXIT

if ! git -C "$ALLOT_SRCDIR" archive -o "$scratch/release.tar" "$release" 2>/dev/null; then
    echo "SKIP: the test of 0.1.0's programs needs git, and a clone with its history"
    [[ -n ${ALLOT_NO_SKIP:-} ]] || exit 77
    exit 1
fi
cd "$scratch"
tar -xf release.tar plugin/allot.h examples
read -ra pmix <<<"$(pkg-config --cflags --libs pmix)"
cc -Iplugin -o host examples/host/host.c "${pmix[@]}" -ldl
cc -Iplugin -o request examples/client/request.c "${pmix[@]}"

mkdir temporary
export PATH=$ALLOT_BUILDDIR:$PATH ALLOT_RUNTIME_DIR=$scratch/run TMPDIR=$scratch/temporary
export PMIX_MCA_psec=native
plugin=$ALLOT_BUILDDIR/.libs/allot.so
cluster=examples/clusters/mixed-slots.yaml

# A plugin that was built with a sanitizer needs its runtime loaded first.
sanitizer=$(ldd "$plugin" | awk '/lib[at]san/ { print $3 }')
LD_PRELOAD=$sanitizer ./host "$plugin" "$cluster" >uri &
host=$!
until [[ -s uri ]]; do
    kill -0 "$host"
    sleep 0.05
done

prints() {
    "${@:2}" 2>&1 | tee output
    grep -qF "$1" output
}

prints 'allocation 1 has 2 nodes (n[0-1]), 72 CPUs' allot alloc --server uri -N 2
prints 'allocation 1 has 3 nodes (n[0-2]), 108 CPUs' allot extend --server uri 1 -N 1
prints 'n2 slots=1' allot export --server uri hostfile 1
prints 'allocation 1 has ended' allot release --server uri 1
kill "$host"
wait "$host"
host=

prints 'n14' allot run --cluster "$cluster" -- ./request mixed-slots
