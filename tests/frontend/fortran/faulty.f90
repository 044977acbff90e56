! One fault in each region, with the directives of both OpenACC and OpenMP.
program faulty
  implicit none
  integer, parameter :: n = 600
  real(8) :: x(n), total(0:6), y(n), z(n)
  integer :: i

  x = [(i, i = 1, n)]
  total = 0
  !$acc parallel loop copy(total)
  !$omp target teams distribute parallel do num_teams(2)
  do i = 1, n
    total(mod(i, 7)) = total(mod(i, 7)) + x(i) ! race
  end do

  !$acc parallel loop copyout(y)
  !$omp target teams distribute parallel do num_teams(2) map(from:y)
  do i = 1, n
    y(i) = y(i) + x(i) ! uninitialized
  end do

  !$acc parallel loop copyout(z)
  !$omp target teams distribute parallel do num_teams(2) map(from:z)
  do i = 1, n
    z(i) = x(i + 5000) ! out-of-bounds
  end do
  print *, sum(total), sum(y), sum(z)
end program
