#!/bin/sh
#SBATCH --nodes=2 --exclusive --time=10

# Computes on four nodes, two of them from a further job, and then on the job's own two.
allot wrap --grow 2 --linger 1 -- \
    mpirun -n 1 --bind-to core ./grow 4 'squeue --me' 2 'sleep 5; squeue --me'
