"""usage: jacobi.py N STEPS

The solver of jacobi.c, with mpi4py.
"""

import sys

import allot_mpi
import numpy
from mpi4py import MPI

program = allot_mpi.Program()
comm = program.comm
n, steps = map(int, sys.argv[1:] or (100, 1000))
u = numpy.zeros((n // comm.size + (comm.rank < n % comm.size) + 2, n))
if comm.rank == 0:
    u[0] = 100

step = 0
while step < steps:
    if change := program.poll():
        step, u = change.value(step), change.block(u, n, halo=1)
        if not (comm := program.commit(change)):
            sys.exit()
    up = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
    down = comm.rank + 1 if comm.rank + 1 < comm.size else MPI.PROC_NULL
    comm.Sendrecv(u[1], up, recvbuf=u[-1], source=down)
    comm.Sendrecv(u[-2], down, recvbuf=u[0], source=up)
    u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    step += 1

checksum = comm.reduce(int(u[1:-1].view(numpy.uint32).sum()))
if comm.rank == 0:
    print("checksum", checksum)
