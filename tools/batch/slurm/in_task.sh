#!/bin/sh
# Stands before srun, sbatch and salloc on a task's PATH, under each of their names. The task's own
# srun must stay on its slot. A job that it submits must not inherit what describes that slot.
PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "${0%/*}" | paste -sd :)
set -f
# shellcheck disable=SC2086 # both variables are lists of words
if [ "${0##*/}" = srun ] && [ -n "${ALLOT_SRUN_OPTIONS-}" ]; then
    set -- $ALLOT_SRUN_OPTIONS "$@"
else
    unset ${ALLOT_TASK_VARIABLES-} ALLOT_TASK_VARIABLES
    [ "${OMP_NUM_THREADS-}" != "${ALLOT_THREADS-}" ] || unset OMP_NUM_THREADS
fi
exec "${0##*/}" "$@"
