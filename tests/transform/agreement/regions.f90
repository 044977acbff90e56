! One loop on both processors, with OpenACC or OpenMP. Prints how many results differ, and a hash of the GPU's.
program regions
  use iso_fortran_env, only: int64
  implicit none
  integer, parameter :: n = 256
  real(8) :: x(n), cpu(n), gpu(n)
  real :: cpu_single(n), gpu_single(n)
  integer :: i

  x = [(i * 0.037d0, i = 1, n)]
  do i = 1, n
    cpu(i) = sin(x(i)) * cos(x(i)) + x(i)**1.3d0 * log(x(i)) - tanh(x(i))**(i / 50)
  end do
  cpu_single = exp(real(x)) * 1.1 + sin(real(x))

  !$acc parallel loop copyin(x) copyout(gpu, gpu_single)
  !$omp target teams distribute parallel do num_teams(2) map(to: x) map(from: gpu, gpu_single)
  do i = 1, n
    gpu(i) = sin(x(i)) * cos(x(i)) + x(i)**1.3d0 * log(x(i)) - tanh(x(i))**(i / 50)
    gpu_single(i) = exp(real(x(i))) * 1.1 + sin(real(x(i)))
  end do
  print '(i0, a, z16.16, a)', count(cpu /= gpu), ' differ, ', iparity(transfer(gpu, [0_int64])), ': double'
  print '(i0, a, z8.8, a)', count(cpu_single /= gpu_single), ' differ, ', iparity(transfer(gpu_single, [0])), ': single'
end program
