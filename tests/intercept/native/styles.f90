! Fortran's ways to check a result. The argument chooses one. Every region has a slip: it adds 2 where the CPU adds 1.
program styles
  implicit none
  character(16) :: style
  integer :: n, i, cpu_count, gpu_count
  real(8), allocatable :: x(:), cpu(:), gpu(:)
  real(8) :: cpu_total, gpu_total, start, finish

  call get_command_argument(1, style)
  n = 900
  allocate(x(n), cpu(n), gpu(n))
  call cpu_time(start)
  do i = 1, n
    x(i) = sin(0.01d0 * i)
  end do
  cpu = x * x + 1
  cpu_total = sum(cpu)
  cpu_count = count(cpu > 1.5d0)

  gpu_total = 0
  gpu_count = 0
  !$acc parallel loop num_gangs(2) copy(x) copyout(gpu) reduction(+:gpu_total, gpu_count)
  do i = 1, n
    gpu(i) = x(i) * x(i) + 2
    gpu_total = gpu_total + gpu(i)
    if (gpu(i) > 1.5d0) gpu_count = gpu_count + 1
  end do
  call cpu_time(finish)

  select case (style)
  case ('maxval')
    print *, maxval(abs(gpu - cpu))
  case ('any')
    if (any(abs(gpu - cpu) > 1d-12)) error stop 'wrong'
  case ('all')
    print *, all(gpu == cpu)
  case ('norm2')
    print *, norm2(gpu - cpu) / norm2(cpu) < 1d-12
  case ('inline')
    print *, count(abs(gpu - (x * x + 1)) > 1d-12)
  case ('totals')
    print *, n, finish - start, cpu_total, gpu_total
  case ('sums')
    print *, sum(cpu)
    print *, sum(gpu)
  case ('counts')
    print '(3i8)', n, cpu_count, gpu_count
  case ('sections')
    print *, cpu(1:5)
    print *, gpu(1:5)
  case ('-input')
    print *, maxval(abs(gpu - x)), x(3), gpu(3)
  case ('-alone')
    print *, n, gpu_count, finish - start, gpu_total
  end select
end program
