#!/usr/bin/python3 -B
"""The tests of hosts.py, under the Open MPI 5 in ALLOT_OMPI5."""

import network
from hosts import Hosts  # noqa: F401
from support import lacks_mpi, main, use_ompi5

main(use_ompi5(), lacks_mpi(), network.lacking())
