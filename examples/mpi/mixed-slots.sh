#!/bin/sh
# Runs an MPI program in the mixed-slots shape: on each node, a rank with one core for each GPU, and
# one rank on all the other cores. It needs a running allotd. `allot exec` does this in one line;
# the script shows how to start mpirun yourself.
#
#     mixed-slots.sh NODES GPUS_PER_NODE PROGRAM [ARGUMENT...]
set -eu
usage='usage: mixed-slots.sh NODES GPUS_PER_NODE PROGRAM [ARGUMENT...]'
: "${3:?$usage}"
nodes=$1 gpus=$2
shift 2

id=$(allot alloc -N "$nodes" --slot "$gpus,c=1,g=1,label=gpu" --slot c=1+,label=rest)
# The ranks read the rankfile too, so it goes where every host can see it. Open MPI 5.0 refuses a
# rankfile with a hyphen in its path.
files=mixed$$
trap 'rm -f "$files.hosts" "$files.ranks"; allot release "$id" >&2' EXIT
trap 'exit 130' INT TERM

allot export hostfile "$id" >"$files.hosts"
allot export rankfile "$id" >"$files.ranks"
case $(mpirun --version) in
*') 4.'*) map=--rankfile by=$files.ranks ;;
*) map=--map-by by=rankfile:file=$files.ranks ;;
esac
mpirun --hostfile "$files.hosts" "$map" "$by" -n $((nodes * (gpus + 1))) \
    "$(command -v allot)" devices --rankfile "$files.ranks" "$@"
