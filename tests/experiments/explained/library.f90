! Regions that use libsamebits. With an argument, the last has a fault.
program library
  use samebits
  implicit none
  real(8) :: x(64), y(64), z(64)
  type(sb_dd) :: third
  type(sb_compact) :: totals(1)
  integer :: i
  x = [((i + 2) / 7d0, i = 1, 64)]
  !$acc parallel loop num_gangs(2) copyin(x) copyout(y, z) copy(totals) private(third)
  do i = 1, 64
    third = x(i)
    y(i) = dble((third + 1d12) / 3d0 * 3d0 - 1d12)
    z(i) = sb_sin(x(i))
  end do
  !$acc parallel loop num_gangs(2) copyin(x) copyout(y)
  do i = 1, 64
    y(i) = sb_exp(x(i) * 2d0**(-40)) - 1 ! after_exp
  end do
  !$acc parallel loop num_gangs(2) copyin(x) copy(totals)
  do i = 1, 64
    call sb_atomic_add(totals(1), (x(i) + 1d12) - 1d12) ! lossy_terms
  end do
  if (command_argument_count() == 0) stop
  !$acc parallel loop num_gangs(2) copyin(x) copy(totals)
  do i = 1, 64
    call sb_accumulate(totals(1), x(i)) ! plain_add
  end do
end program
