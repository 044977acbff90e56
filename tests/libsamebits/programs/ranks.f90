! Each rank adds its share of the same terms.
program ranks
  use mpi
  use samebits
  implicit none
  type(sb_accumulator) :: totals(2)
  integer :: rank, size, datatype, total, error, i
  double precision :: x

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  do i = 1 + rank, 200, size
    x = (-1)**i * 2d0**mod(7 * i, 60) / i
    call sb_accumulate(totals(1), x)
    call sb_accumulate(totals(2), x, x)
  end do
  call MPI_Type_contiguous(sb_accumulator_words, MPI_INTEGER8, datatype, error)
  call MPI_Type_commit(datatype, error)
  call MPI_Op_create(sb_mpi_merge, .true., total, error)
  call MPI_Allreduce(MPI_IN_PLACE, totals, 2, datatype, total, MPI_COMM_WORLD, error)
  print '(2es26.17)', sb_round(totals)
  call MPI_Finalize(error)
end program
