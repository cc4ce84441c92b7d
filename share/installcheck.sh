#!/bin/sh
# usage: installcheck.sh BINDIR PKGCONFIGDIR SOURCE-FOLDER
# Uses an installed allot as a new user would: builds a client against it, and is granted slots.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PKG_CONFIG_PATH="$2${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}" ALLOT_RUNTIME_DIR="$scratch"

test -f "$(pkg-config --variable=plugin allot)"
# shellcheck disable=SC2046 # the flags are several words
${CC:-cc} -include allot.h -o "$scratch/request" "$3/examples/client/request.c" \
    $(pkg-config --cflags --libs allot)
"$1/allotd" --version
"$1/allot" run -- "$scratch/request"
"$1/allot" run --cluster "$3/examples/clusters/mixed-slots.yaml" -- "$scratch/request" mixed-slots
