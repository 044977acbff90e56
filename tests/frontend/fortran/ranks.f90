! Rank 0 launches nothing, the rest fuse, and rank 2 also races. With an argument, rank 3 aborts the job.
program ranks
  use mpi
  implicit none
  real(8) :: x(64), total(2)
  integer :: rank, error, i

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  x = [(rank + i / 7d0, i = 1, 64)]
  total = 0
  if (rank > 0) then
    !$acc parallel loop num_gangs(2)
    do i = 1, 64
      x(i) = x(i) * x(i) - 0.1d0
    end do
  end if
  if (rank == 2) then
    !$acc parallel loop num_gangs(2)
    do i = 1, 64
      total(1) = total(1) + x(i)
    end do
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 3 .and. command_argument_count() > 0) call MPI_Abort(MPI_COMM_WORLD, 7, error)
  call MPI_Finalize(error)
end program
