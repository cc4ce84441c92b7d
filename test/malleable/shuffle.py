"""As shuffle.c."""

import os
import sys
import time

import allot_mpi
import numpy

COUNT = 1001


def parts(comm):
    first, end = (allot_mpi.block_first(COUNT, comm.rank + more, comm.size) for more in (0, 1))
    everything = numpy.arange(COUNT)
    return numpy.arange(first - 2, end + 2), everything[everything // 3 % comm.size == comm.rank]


program = allot_mpi.Program()
comm, turns = program.comm, [int(word) for word in sys.argv[1:]]
blocks, cycles = (part * (not program.is_late) for part in parts(comm))
own = ["particle"] * 50 if comm.rank == 0 and not program.is_late else []
while turns:
    if change := program.poll():
        turns = change.value(turns)
        blocks, cycles = change.block(blocks, COUNT, halo=2), change.cyclic(cycles, COUNT, 3)
        own = change.both.allreduce(change.fetch(own) or [])
        assert len(own) == 50
        change.keep(own := own if change.both.rank == change.new_size - 1 else [])
        if not (comm := program.commit(change)):
            break
    assert all(map(numpy.array_equal, (blocks, cycles), parts(comm)))
    program.want(turns[0], turns[0])
    if comm.size == 2 * turns[0]:
        nodes, *turns = turns
        if comm.rank == 0:
            print(f"on {nodes} in run {os.environ['ALLOT_RESTARTS']}", flush=True)
    comm.Barrier()
    time.sleep(0.05)
