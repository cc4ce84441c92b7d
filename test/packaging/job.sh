#!/bin/sh
# What a user does first with the installed packages. test/packaging/debian.sh runs this.
set -eux
cd "$(mktemp -d)"
cp -r /usr/share/doc/allot/examples .

allotd --cluster examples/clusters/mixed-slots.yaml --uri-file uri --quiet &
daemon=$!
trap 'kill $daemon' EXIT
timeout 60 sh -c 'until [ -e uri ]; do sleep 0.1; done'
allot alloc -N 15 --slot 4,c=1,g=1 --slot c=1+ 2>&1 | grep 'has 15 nodes'
allot release 1

# shellcheck disable=SC2046 # the flags are several words
mpicc -o elastic examples/mpi/elastic.c $(pkg-config --cflags --libs allot) -lm
timeout 300 allot wrap -- mpirun -n 1 --bind-to core ./elastic

allot run -- allot exec -n 1 -- printenv ALLOT_ID
timeout 300 allot run -- python3 examples/python/workflow.py | grep 'pi is about'
echo "The packages work."
