#!/bin/sh
# Has release 0.2.0 write a state file, and prints it as SQL. state.sql is this script's output,
# unedited. To make it again:
#
#     ./make.sh FOLDER_WITH_ALLOTD_0.2.0 > state.sql
#
# Secrets, times and namespaces differ from run to run, so the tests depend on none of them.
set -eu
PATH=$1:$PATH
allotd --version | grep -q '0\.2\.0'
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export ALLOT_RUNTIME_DIR="$scratch" TMPDIR="$scratch"

allotd --quiet --cluster "$(dirname "$0")/cluster.yaml" --state "$scratch/state" \
    --uri-file "$scratch/uri" &
daemon=$!
until [ -e "$scratch/uri" ]; do sleep 0.1; done
{
    allot drain n3 --reason fan
    allot alloc -N 3 -t 1h --name first
    allot alloc -N 3 -t 30m --no-wait --name next
    allot alloc -N 3 -t 48h --no-wait --name long
    allot alloc -w 'n[0-2]' -t 2h --begin now+3h --no-wait --name maintenance
    allot alloc -n 1 --after 3 --no-wait --name last
    allot release 1
    allot release 2
    allot alloc -n 1 -t 10m --name brief --preemptible
} >&2
kill "$daemon"
wait "$daemon"

echo "-- Written by allotd 0.2.0, and printed by make.sh."
for pragma in application_id user_version journal_mode; do
    echo "PRAGMA $pragma = $(sqlite3 "$scratch/state" "PRAGMA $pragma");"
done
sqlite3 "$scratch/state" .dump
