#!/bin/sh
# Has release 0.1.0 write a state file, and prints it as SQL. state.sql is this script's output,
# unedited. To make it again:
#
#     ./make.sh FOLDER_WITH_ALLOTD_0.1.0 > state.sql
#
# Secrets, times and namespaces differ from run to run, so the tests depend on none of them.
set -eu
PATH=$1:$PATH
allotd --version | grep -q '0\.1\.0'
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export XDG_RUNTIME_DIR="$scratch" TMPDIR="$scratch"

allotd --quiet --cluster "$(dirname "$0")/cluster.json" --state "$scratch/state" \
    --uri-file "$scratch/uri" &
daemon=$!
until [ -e "$scratch/uri" ]; do sleep 0.1; done
{
    allot alloc -w n0 --slot 1,c=2,g=2,mem=4G,label=solver --name "it's" -t 1h
    allot alloc -w n1 --storage 10G --storage-on rack
    allot release 2 --cpus 1
    allot alloc -w n3,n2
    allot release 3 -w n3 --lend 10m
    allot alloc -n 1
    allot release 4
    allot drain n4 --reason 'fan, again'
} >&2
kill "$daemon"
wait "$daemon"

echo "-- Written by allotd 0.1.0, and printed by make.sh."
for pragma in application_id user_version journal_mode; do
    echo "PRAGMA $pragma = $(sqlite3 "$scratch/state" "PRAGMA $pragma");"
done
sqlite3 "$scratch/state" .dump
