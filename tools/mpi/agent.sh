#!/bin/sh
# Hydra takes one program to stand in for rsh, with no arguments of its own.
exec "$ALLOT_PROGRAM" agent "$@"
