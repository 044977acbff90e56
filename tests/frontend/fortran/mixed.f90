! Arrays of three kinds and every sort of shape, which libgomp packs into one allocation.
module kernels
contains
  subroutine advance(n, x, y, z)
    integer :: n, i
    real :: x(n), y(-2:97)
    real(8), allocatable :: z(:, :)
    real(8) :: total
    total = 0
    !$acc parallel loop reduction(+:total) num_gangs(4)
    !$omp target teams distribute parallel do reduction(+:total) num_teams(4)
    do i = 1, n
      y(i - 3) = y(i - 3) * x(i) + 0.1 ! contraction
      z(0, i) = exp(z(1, i)) ! math-function
      total = total + z(1, i)
    end do
    print '(es24.16)', total
  end subroutine
end module

program mixed
  use kernels
  real :: x(100), y(100)
  real(8), allocatable :: z(:, :)
  allocate(z(0:1, 100))
  x = [(1 + i / 7.0, i = 1, 100)]
  y = x
  z(0, :) = 0
  z(1, :) = [(i / 7d0, i = 1, 100)]
  call advance(100, x, y, z)
end program
