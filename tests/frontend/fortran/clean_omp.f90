! Correct OpenMP at every level of parallelism. All sums are of whole numbers, so each has one right answer.
program clean
  implicit none
  integer, parameter :: n = 24, m = 70
  real(8) :: a(m, n), sums(n), total, part, most
  real(8), allocatable :: b(:, :)
  integer :: i, j, k, counts(0:6)

  a = reshape([(mod(i, 13), i = 1, m * n)], [m, n])
  allocate(b(0:m + 1, n))
  b = 0

  total = 0
  most = 0
  !$omp target teams distribute parallel do collapse(2) reduction(+:total) reduction(max:most) num_teams(3)
  do j = 1, n
    do i = 1, m
      total = total + a(i, j)
      most = max(most, a(i, j))
    end do
  end do
  print *, 'reduction', total == sum(a) .and. most == 12

  total = 0
  !$omp target teams distribute parallel do private(part, i) reduction(+:total) num_teams(2)
  do j = 1, n
    part = 0
    !$omp simd reduction(+:part)
    do i = 1, m
      part = part + a(i, j)
    end do
    total = total + part
  end do
  print *, 'simd', total == sum(a)

  !$omp target teams distribute private(part) map(from:sums) num_teams(5)
  do j = 1, n
    part = 0
    !$omp parallel do reduction(+:part)
    do i = 1, m
      part = part + a(i, j)
    end do
    sums(j) = part
  end do
  print *, 'nested', all(sums == sum(a, 1))

  counts = 0
  !$omp target teams distribute parallel do collapse(2) private(k) num_teams(4)
  do j = 1, n
    do i = 1, m
      k = mod(int(a(i, j)), 7)
      !$omp atomic update
      counts(k) = counts(k) + 1
    end do
  end do
  print *, 'atomic', sum(counts) == m * n

  !$omp target data map(tofrom:b) map(to:a)
  !$omp target parallel
  !$omp do
  do j = 1, n
    b(1:m, j) = a(:, j)
  end do
  !$omp do schedule(dynamic)
  do i = 1, m
    b(i, :) = 2 * b(i, :)
  end do
  !$omp critical
  b(0, 1) = 1 + b(0, 1)
  !$omp end critical
  !$omp end target parallel
  !$omp end target data
  print *, 'barrier', all(b(1:m, :) == 2 * a) .and. b(0, 1) >= 1
end program
