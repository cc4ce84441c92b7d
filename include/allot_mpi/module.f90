! allot_mpi.h for Fortran 2018. Compile it together with fortran.c.
!
! Communicators are integers, which with mpi_f08 are a handle's MPI_VAL. State is not registered, but
! handed over between poll and commit, by all ranks in the same order. An array is allocatable, and
! distributed along its last dimension.
module allot_mpi
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: allot_mpi_change, allot_mpi_init, allot_mpi_want, allot_mpi_poll, allot_mpi_commit
  public :: allot_mpi_value, allot_mpi_block, allot_mpi_cyclic, allot_mpi_fetch, allot_mpi_keep

  type, bind(c) :: allot_mpi_change
    integer(c_int) :: both, old_size, new_size
  end type

  interface
    subroutine init(comm, is_late) bind(c, name="allot_mpi_f_init")
      import
      integer(c_int), intent(out) :: comm, is_late
    end subroutine

    subroutine allot_mpi_want(least_nodes, most_nodes) bind(c, name="allot_mpi_f_want")
      import
      integer(c_int), value :: least_nodes, most_nodes
    end subroutine

    logical(c_bool) function allot_mpi_poll(change) bind(c, name="allot_mpi_f_poll")
      import
      type(allot_mpi_change), intent(inout) :: change
    end function

    subroutine allot_mpi_commit(change, comm) bind(c, name="allot_mpi_f_commit")
      import
      type(allot_mpi_change), intent(inout) :: change
      integer(c_int), intent(out) :: comm
    end subroutine

    ! A scalar or an array that is the same on all ranks.
    subroutine allot_mpi_value(value) bind(c, name="allot_mpi_f_value")
      type(*), contiguous, intent(inout) :: value(..)
    end subroutine

    ! A rank's own data, after the program has moved it.
    subroutine allot_mpi_keep(data) bind(c, name="allot_mpi_f_keep")
      type(*), contiguous, intent(in) :: data(..)
    end subroutine
  end interface

  ! `count` slices in all, in one block for each rank, between halos.
  interface allot_mpi_block
    subroutine allot_mpi_f_block_float(array, count, halo) bind(c)
      import
      real(c_float), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count
      integer(c_int), intent(in), optional :: halo
    end subroutine
    subroutine allot_mpi_f_block_double(array, count, halo) bind(c)
      import
      real(c_double), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count
      integer(c_int), intent(in), optional :: halo
    end subroutine
    subroutine allot_mpi_f_block_double_complex(array, count, halo) bind(c)
      import
      complex(c_double_complex), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count
      integer(c_int), intent(in), optional :: halo
    end subroutine
    subroutine allot_mpi_f_block_int32(array, count, halo) bind(c)
      import
      integer(c_int32_t), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count
      integer(c_int), intent(in), optional :: halo
    end subroutine
    subroutine allot_mpi_f_block_int64(array, count, halo) bind(c)
      import
      integer(c_int64_t), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count
      integer(c_int), intent(in), optional :: halo
    end subroutine
  end interface

  ! `count` slices in all, dealt to the ranks in turn, `block` at a time.
  interface allot_mpi_cyclic
    subroutine allot_mpi_f_cyclic_float(array, count, block) bind(c)
      import
      real(c_float), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count, block
    end subroutine
    subroutine allot_mpi_f_cyclic_double(array, count, block) bind(c)
      import
      real(c_double), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count, block
    end subroutine
    subroutine allot_mpi_f_cyclic_double_complex(array, count, block) bind(c)
      import
      complex(c_double_complex), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count, block
    end subroutine
    subroutine allot_mpi_f_cyclic_int32(array, count, block) bind(c)
      import
      integer(c_int32_t), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count, block
    end subroutine
    subroutine allot_mpi_f_cyclic_int64(array, count, block) bind(c)
      import
      integer(c_int64_t), allocatable, intent(inout) :: array(..)
      integer(c_int), value :: count, block
    end subroutine
  end interface

  ! A rank's own data, before the program moves it.
  interface allot_mpi_fetch
    subroutine allot_mpi_f_fetch_float(array) bind(c)
      import
      real(c_float), allocatable, intent(inout) :: array(..)
    end subroutine
    subroutine allot_mpi_f_fetch_double(array) bind(c)
      import
      real(c_double), allocatable, intent(inout) :: array(..)
    end subroutine
    subroutine allot_mpi_f_fetch_double_complex(array) bind(c)
      import
      complex(c_double_complex), allocatable, intent(inout) :: array(..)
    end subroutine
    subroutine allot_mpi_f_fetch_int32(array) bind(c)
      import
      integer(c_int32_t), allocatable, intent(inout) :: array(..)
    end subroutine
    subroutine allot_mpi_f_fetch_int64(array) bind(c)
      import
      integer(c_int64_t), allocatable, intent(inout) :: array(..)
    end subroutine
  end interface

contains

  subroutine allot_mpi_init(comm, is_late)
    integer, intent(out) :: comm
    logical, intent(out), optional :: is_late
    integer(c_int) :: late
    call init(comm, late)
    if (present(is_late)) is_late = late /= 0
  end subroutine

end module
