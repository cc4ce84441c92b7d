! As shuffle.c, for the nodes 1, 3, 2 and 1.
program shuffle
  use mpi
  use allot_mpi
  implicit none
  integer, parameter :: count = 101, nodes(4) = [1, 3, 2, 1]
  integer, allocatable :: cycles(:, :), own(:), owned(:)
  integer :: comm, rank, ranks, turn = 1, held, error, i
  logical :: is_late
  type(allot_mpi_change) :: change

  call allot_mpi_init(comm, is_late)
  call find_owned()
  cycles = spread(merge(0, owned, is_late), 1, 2)
  own = [(1, i=1, merge(50, 0, rank == 0 .and. .not. is_late))]
  do while (turn <= size(nodes))
    if (allot_mpi_poll(change)) then
      call allot_mpi_value(turn)
      call allot_mpi_cyclic(cycles, count, 3)
      call allot_mpi_fetch(own)
      call MPI_Allreduce(sum(own), held, 1, MPI_INTEGER, MPI_SUM, change%both, error)
      if (held /= 50) error stop "particles were lost"
      own = [(1, i=1, merge(50, 0, rank == change%new_size - 1))]
      call allot_mpi_keep(own)
      call allot_mpi_commit(change, comm)
      if (comm == MPI_COMM_NULL) exit
      call find_owned()
    end if
    if (size(cycles, 2) /= size(owned)) error stop "the array has the wrong size"
    if (any(cycles /= spread(owned, 1, 2))) error stop "the array is wrong"
    call allot_mpi_want(nodes(turn), nodes(turn))
    if (ranks == 2 * nodes(turn)) then
      if (rank == 0) print "(a, i0)", "on ", nodes(turn)
      turn = turn + 1
    end if
    call MPI_Barrier(comm, error)
  end do
  call MPI_Finalize(error)

contains

  subroutine find_owned()
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Comm_size(comm, ranks, error)
    owned = pack([(i, i=0, count - 1)], [(mod(i / 3, ranks) == rank, i=0, count - 1)])
  end subroutine

end program
