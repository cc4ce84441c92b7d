#!/usr/bin/python3 -B
"""The tests of wrap.py, under the Open MPI 5 in ALLOT_OMPI5."""

from support import lacks_mpi, main, use_ompi5
from wrap import Commands, Embedded, Relayed  # noqa: F401

main(use_ompi5(), lacks_mpi())
