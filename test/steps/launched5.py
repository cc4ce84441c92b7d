#!/usr/bin/python3 -B
"""The tests of launched.py, under the Open MPI 5 in ALLOT_OMPI5."""

from launched import Launched, lacks_two_cpus, network  # noqa: F401
from support import lacks_mpi, main, use_ompi5

main(use_ompi5(), lacks_mpi(), network.lacking(), lacks_two_cpus())
