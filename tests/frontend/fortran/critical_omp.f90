! Correct OpenMP in which critical sections and barriers take turns.
program critical
  implicit none
  integer :: i, j
  real :: b(40,16), s, t
  s = 0; t = 0
  !$omp target parallel map(tofrom:s,t) map(from:b)
  !$omp critical
  s = s + 1
  !$omp end critical
  !$omp do
  do j = 1, 16
    b(:, j) = j
  end do
  !$omp do
  do i = 1, 40
    b(i, :) = 2 * b(i, :)
  end do
  !$omp critical
  t = t + s
  !$omp end critical
  !$omp barrier
  !$omp single
  s = t
  !$omp end single
  !$omp end target parallel
  print *, 'barrier', sum(b) == 10880
  print *, 'critical', s == t .and. s >= 1
end program
