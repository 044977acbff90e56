! A plume carried by the wind, which spreads and decays. OpenACC against array syntax, in float64.
! Rounding moves no printed number by more than 1e-10.
program plume
  implicit none
  integer, parameter :: nx = 24, ny = 14, steps = 3
  real(8), parameter :: dt = 0.2d0
  real(8) :: start(nx, ny), wind(nx, ny), cpu(nx, ny), gpu(nx, ny), cpu_mass, gpu_mass
  integer :: i, j

  do j = 1, ny
    do i = 1, nx
      start(i, j) = exp(-((i - 8.3d0)**2 + (j - 6.6d0)**2) / 30) + 0.1d0 * sin(1.7d0 * i + j * j)**2
      wind(i, j) = 0.9d0 + 0.5d0 * cos(0.4d0 * j + 0.13d0 * i)
    end do
  end do
  cpu = start
  gpu = start
  call on_cpu(cpu, cpu_mass)
  call on_gpu(gpu, wind, gpu_mass)
  print '(a, es10.2)', 'largest gap ', maxval(abs(cpu - gpu))
  print '(a, 2es24.15)', 'mass ', cpu_mass, gpu_mass

contains

  subroutine on_cpu(c, mass)
    real(8), intent(inout) :: c(nx, ny)
    real(8), intent(out) :: mass
    real(8) :: flux(nx, ny), spread(2:nx-1, 2:ny-1)
    integer :: step
    do step = 1, steps
      flux = wind * c
      spread = 0.15d0 * (c(2:nx-1, 1:ny-2) + c(2:nx-1, 3:ny) - 2 * c(2:nx-1, 2:ny-1))
      c(2:nx-1, 2:ny-1) = c(2:nx-1, 2:ny-1) + dt * (spread - (flux(2:nx-1, 2:ny-1) - flux(1:nx-2, 2:ny-1)))
      c = c / (1 + 0.07d0 * sqrt(c))
    end do
    mass = sum(0.3d0 * c)
  end subroutine

  subroutine on_gpu(c, wind, mass)
    real(8), intent(inout) :: c(nx, ny)
    real(8), intent(in) :: wind(nx, ny)
    real(8), intent(out) :: mass
    real(8) :: moved(nx, ny), carried, spread
    integer :: step, i, j
    mass = 0
    !$acc data copy(c) copyin(wind) create(moved)
    do step = 1, steps
      ! GPU kernels
      !$acc parallel loop collapse(2) num_gangs(4) private(carried, spread)
      do j = 1, ny
        do i = 1, nx
          if (i > 1 .and. i < nx .and. j > 1 .and. j < ny) then
            carried = wind(i, j) * c(i, j) - wind(i - 1, j) * c(i - 1, j)
            spread = 0.15d0 * (c(i, j - 1) + c(i, j + 1) - 2 * c(i, j))
            moved(i, j) = c(i, j) + dt * (spread - carried)
          else
            moved(i, j) = c(i, j)
          end if
        end do
      end do

      !$acc parallel loop collapse(2) num_gangs(4)
      do j = 1, ny
        do i = 1, nx
          c(i, j) = moved(i, j) / (1 + 0.07d0 * sqrt(dble(moved(i, j))))
        end do
      end do
    end do

    !$acc parallel loop collapse(2) num_gangs(4) reduction(+:mass)
    do j = 1, ny
      do i = 1, nx
        mass = mass + 0.3d0 * c(i, j)
      end do
    end do
    ! End of the GPU side
    !$acc end data
  end subroutine
end program
