#!/bin/sh
# The plugin exports its table and nothing else.
set -eu
exported=$(nm --dynamic --defined-only --format=just-symbols "$ALLOT_BUILDDIR/.libs/allot.so")
echo "exported: $exported"
test "$exported" = allot_plugin
