"""allot_mpi.h for mpi4py and NumPy. docs/malleable.md is the guide.

Start the program with `allot exec --malleable --launcher mpirun`. Started in any other way, it
keeps its size.
"""

from ._change import Change
from ._layout import block_first, cyclic_count
from ._program import Program

__all__ = ["Change", "Program", "block_first", "cyclic_count"]
