! Data clauses and updates. Marked lines are at fault, and the rest only look as if they were.
program regions
  implicit none
  integer, parameter :: n = 64
  real(8) :: x(n), y(n), want(n), peak, t
  integer :: i

  call random_number(x)
  want = 2 * x + 1
  !$acc data copyin(x) create(y)
  !$acc parallel loop num_gangs(1)
  do i = 1, n
    t = 2 * x(i)
    y(i) = t + 1
  end do
  !$acc update self(y)
  print *, maxval(abs(y - want))
  !$acc end data
  call cpu_time(t)

  peak = 3
  !$acc parallel num_gangs(1) firstprivate(peak) copy(y)
  peak = peak + y(1)
  y(1) = peak
  !$acc end parallel
  print *, peak
  if (command_argument_count() > 0) stop

  call random_number(x)
  want = 3 * x
  y = 0
  !$acc parallel loop num_gangs(1) copyin(x, y) ! transfer
  do i = 1, n
    y(i) = 3 * x(i)
  end do
  print *, maxval(abs(y - want))

  !$acc data copyin(x) copyout(y) ! transfer
  x(1) = 7
  !$acc parallel loop num_gangs(1)
  do i = 1, n
    y(i) = 4 * x(i)
  end do
  !$acc end data
  want = 4 * x
  print *, maxval(abs(y - want))

  !$acc data copy(x)
  want = x + 5
  !$acc parallel loop num_gangs(1) ! transfer
  do i = 1, n
    x(i) = x(i) + 5
  end do
  print *, maxval(abs(x - want))
  !$acc end data

  call find_peak(x, peak)
  print *, peak
contains
  subroutine find_peak(values, most)
    real(8), intent(in) :: values(n)
    real(8), intent(inout) :: most
    integer :: k
    !$acc parallel loop num_gangs(1) copyin(values) ! transfer
    do k = 1, n
      most = max(most, values(k))
    end do
  end subroutine
end program
