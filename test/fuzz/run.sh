#!/bin/bash
# usage: run.sh FUZZER SECONDS [TARGET...]
# Fuzzes the targets, or all, with a CPU for each. Corpora, logs and failing inputs stay in the
# current folder.
set -euo pipefail
export fuzzer=$1 seconds=$2
shift 2
names=("$@")
((${#names[@]} > 0)) || read -ra names < <("$fuzzer" | xargs)

fuzz() {
    local verdict=passed TIMEFORMAT='cpu %0U + %0S s'
    mkdir -p "corpus/$1"
    { time ALLOT_FUZZ_TARGET=$1 ALLOT_FUZZ_CORPUS=corpus/$1 "$fuzzer" -max_total_time="$seconds" \
        -max_len=2048 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$1-" \
        "corpus/$1"; } >"$1.log" 2>&1 ||
        verdict="FAILED, see $PWD/$1.log"
    echo "$1: $(sed -n 's/.*executed_units: *//p' "$1.log") inputs, $(tail -1 "$1.log"): $verdict"
    [[ $verdict == passed ]]
}
export -f fuzz

printf 'fuzz %q\n' "${names[@]}" | xargs -d '\n' -n 1 -P "$(nproc)" bash -c
