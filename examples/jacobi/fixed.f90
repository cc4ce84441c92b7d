! usage: PROGRAM N STEPS
!
! Jacobi's iteration for the heat in a plate of N by N points, one edge of which is hot. Each rank
! has a strip of columns, between two columns of its neighbours'.
program jacobi
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  implicit none
  real(real64), allocatable :: u(:, :)
  integer :: comm, rank, ranks, columns, n, steps, error
  integer :: step = 0

  comm = MPI_COMM_WORLD
  call MPI_Init(error)
  n = argument(1, 100)
  steps = argument(2, 1000)
  call find_strip()
  allocate (u(n, 0:columns + 1), source=0.0_real64)
  if (rank == 0) u(:, 0) = 100
  do while (step < steps)
    call iterate()
    step = step + 1
  end do
  call report()
  call MPI_Finalize(error)

contains

  integer function argument(number, default)
    integer, intent(in) :: number, default
    character(20) :: text
    argument = default
    call get_command_argument(number, text)
    if (text /= "") read (text, *) argument
  end function

  subroutine find_strip()
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Comm_size(comm, ranks, error)
    columns = n / ranks + merge(1, 0, rank < mod(n, ranks))
  end subroutine

  subroutine iterate()
    integer :: left, right
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank + 1 < ranks)
    call MPI_Sendrecv(u(:, 1), n, MPI_DOUBLE_PRECISION, left, 0, u(:, columns + 1), n, &
                      MPI_DOUBLE_PRECISION, right, 0, comm, MPI_STATUS_IGNORE, error)
    call MPI_Sendrecv(u(:, columns), n, MPI_DOUBLE_PRECISION, right, 0, u(:, 0), n, &
                      MPI_DOUBLE_PRECISION, left, 0, comm, MPI_STATUS_IGNORE, error)
    u(2:n - 1, 1:columns) = (((u(2:n - 1, 0:columns - 1) + u(2:n - 1, 2:columns + 1)) &
                              + u(1:n - 2, 1:columns)) + u(3:n, 1:columns)) / 4
  end subroutine

  ! A sum of integers is the same in any order.
  subroutine report()
    integer(int64) :: bits(n * columns), own, all
    bits = transfer(u(:, 1:columns), bits)
    own = sum(ibits(bits, 32, 32) + ibits(bits, 0, 32))
    call MPI_Reduce(own, all, 1, MPI_INTEGER8, MPI_SUM, 0, comm, error)
    if (rank == 0) print "(a, i0)", "checksum ", all
  end subroutine

end program
