! As ranks.f90, with the module that checks the interface of an operation.
program ranks
  use mpi_f08
  use samebits
  implicit none
  type(sb_accumulator) :: totals(2)
  integer :: rank, size, i
  type(MPI_Datatype) :: datatype
  type(MPI_Op) :: total
  double precision :: x

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, size)
  do i = 1 + rank, 200, size
    x = (-1)**i * 2d0**mod(7 * i, 60) / i
    call sb_accumulate(totals(1), x)
    call sb_accumulate(totals(2), x, x)
  end do
  call MPI_Type_contiguous(sb_accumulator_words, MPI_INTEGER8, datatype)
  call MPI_Type_commit(datatype)
  call MPI_Op_create(sb_mpi_merge, .true., total)
  call MPI_Allreduce(MPI_IN_PLACE, totals, 2, datatype, total, MPI_COMM_WORLD)
  print '(2es26.17)', sb_round(totals)
  call MPI_Finalize()
end program
