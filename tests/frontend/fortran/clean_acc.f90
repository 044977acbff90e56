! Correct OpenACC at every level of parallelism. All sums are of whole numbers, so each has one right answer.
module shapes
  implicit none
  integer, parameter :: n = 24, m = 70
  real(8) :: scale = 2
  !$acc declare copyin(scale)
contains
  real(8) function scaled(x)
    !$acc routine seq
    real(8), intent(in) :: x
    scaled = scale * x
  end function

  subroutine scale_column(column)
    !$acc routine vector
    real(8), intent(inout) :: column(m)
    integer :: i
    !$acc loop vector
    do i = 1, m
      column(i) = scaled(column(i))
    end do
  end subroutine
end module

program clean
  use shapes
  implicit none
  real(8) :: a(m, n), sums(n), cube(m, 5, n), planes(n), total, part, most, row(m), own(4)
  real(8), allocatable :: b(:, :)
  integer :: i, j, k, counts(0:6), hits

  a = reshape([(mod(i, 13), i = 1, m * n)], [m, n])
  cube = reshape([(mod(i, 11), i = 1, m * n * 5)], [m, 5, n])
  allocate(b(0:m + 1, n))
  b = 0

  total = 0
  most = 0
  hits = 0
  !$acc parallel loop gang worker vector collapse(2) reduction(+:total, hits) reduction(max:most) num_gangs(3)
  do j = 1, n
    do i = 1, m
      total = total + a(i, j)
      most = max(most, a(i, j))
      if (a(i, j) > 5) hits = hits + 1
    end do
  end do
  print *, 'reduction', total == sum(a) .and. most == 12 .and. hits == count(a > 5)

  !$acc parallel loop gang private(part) copyout(sums)
  do j = 1, n
    part = 0
    !$acc loop vector reduction(+:part)
    do i = 1, m
      part = part + a(i, j)
    end do
    sums(j) = part
  end do
  print *, 'vectors', all(sums == sum(a, 1))

  !$acc parallel loop gang private(total) copyout(planes) num_gangs(5) num_workers(4)
  do j = 1, n
    total = 0
    !$acc loop worker private(part) reduction(+:total)
    do k = 1, 5
      part = 0
      !$acc loop vector reduction(+:part)
      do i = 1, m
        part = part + cube(i, k, j)
      end do
      total = total + part
    end do
    planes(j) = total
  end do
  print *, 'workers', all(planes == sum(sum(cube, 1), 1))

  !$acc parallel loop gang private(part) copyout(sums) vector_length(128) num_gangs(4)
  do j = 1, n
    part = 0
    !$acc loop vector reduction(+:part)
    do i = 1, m
      part = part + a(i, j)
    end do
    sums(j) = part
  end do
  print *, 'long vectors', all(sums == sum(a, 1))

  !$acc parallel num_gangs(6) copyout(sums)
  !$acc loop gang private(row)
  do j = 1, n
    !$acc loop vector
    do i = 1, m
      row(i) = a(i, j)
    end do
    sums(j) = row(1) + row(m)
  end do
  !$acc end parallel
  print *, 'gang private', all(sums == a(1, :) + a(m, :))

  counts = 0
  !$acc parallel loop collapse(2) private(k)
  do j = 1, n
    do i = 1, m
      k = mod(int(a(i, j)), 7)
      !$acc atomic update
      counts(k) = counts(k) + 1
    end do
  end do
  print *, 'atomic', sum(counts) == m * n

  !$acc data copy(b) copyin(a) create(row)
  !$acc parallel loop gang vector private(own) async(1)
  do j = 1, n
    do i = 1, m
      own = a(i, j)
      b(i, j) = own(1 + mod(i, 4))
    end do
  end do
  !$acc wait(1)
  !$acc parallel loop gang
  do j = 1, n
    call scale_column(b(1:m, j))
  end do
  !$acc kernels
  row = 1
  !$acc end kernels
  !$acc update self(row(3:9))
  !$acc end data
  print *, 'routines', all(b(1:m, :) == 2 * a) .and. all(row(3:9) == 1)
end program
