! Uses each part of the module on the host and in OpenACC regions. tests/libsamebits/test_library_languages.py checks what it prints.
program uses_module
  use iso_fortran_env, only: int8, real32, real64
  use samebits
  implicit none
  integer, parameter :: n = 200, results = 10
  real(real64) :: x(n), on_cpu(results, n), on_gpu(results, n), bins(3), matrix(2, n / 2)
  type(sb_accumulator) :: total, products, loaded, whole
  type(sb_compact) :: compact(3), small
  integer(int8) :: bytes(sb_accumulator_bytes)
  integer :: i, stat

  x = [((-1)**i * 2.0_real64**mod(7 * i, 60) / i, i = 1, n)]
  do i = 1, n
    call compute(x(i), on_cpu(:, i))
  end do
  !$acc parallel loop gang vector copyin(x) copyout(on_gpu) copy(total, products, compact)
  do i = 1, n
    call compute(x(i), on_gpu(:, i))
    call sb_atomic_add(total, x(i))
    call sb_atomic_add(products, x(i), x(n + 1 - i))
    call sb_atomic_add(compact(1 + mod(i, 3)), x(i))
  end do
  print '(a, 1x, i0)', 'differing', count(on_cpu /= on_gpu)
  call show('last', on_gpu(:, n))

  call sb_save(total, bytes)
  call sb_load(loaded, bytes)
  call sb_accumulate_all(whole, x(1:n:2))
  call sb_accumulate_all(whole, x(2:n:2))
  matrix = reshape(x, shape(matrix))
  call show('sum', [sb_round(total), sb_sum(x), sb_sum(matrix), sb_round(loaded), sb_round(whole)])
  call show('floats', real([sb_sum(real(x, real32)), sb_roundf(total)], real64))
  call show('dot', [sb_round(products), sb_dot(x, x(n:1:-1))])
  call show('along', sb_sum(matrix, 2))
  bins = 0
  call sb_scatter_add(bins, [(1 + mod(i, 3), i = 1, n)], x)
  call sb_scatter_add(bins, [1, 4], x(1:2), stat)
  call show('bins', [bins, sb_round(compact)])
  call sb_accumulate(small, 1.0e-300_real64)
  print '(a, 3(1x, l1))', 'refused', stat /= 0, sb_out_of_range(small), any(sb_out_of_range(compact))
  call show('elemental', sb_exp([0.0_real64, 1.0_real64]))
  print *, sb_dot(x, x(2:))

contains

  subroutine compute(x, out)
    !$acc routine seq
    real(real64), intent(in) :: x
    real(real64), intent(out) :: out(results)
    type(sb_dd) :: d
    type(sb_accumulator) :: own
    out(1) = sb_sin(x)
    out(2) = sb_pow(abs(x), 0.3_real64)
    out(3) = sb_log(real(abs(x), real32))
    out(4) = sb_sub(sb_mul(x, x), x * x)
    out(5) = sb_mul(x, 0.1_real64) - x / 10
    d = 1
    d = d * x
    d = sqrt(abs(-d * d / 3 + 1))
    out(6) = dble(d)
    out(7) = d%lo
    out(8) = merge(1, 0, d > d%hi .and. 0 < d)
    call sb_accumulate(own, x, x)
    call sb_accumulate(own, -sb_mul(x, x))
    out(9) = sb_round(own)
    out(10) = sb_add(x * 0.1_real64, -x / 10)
  end subroutine

  subroutine show(name, values)
    character(*), intent(in) :: name
    real(real64), intent(in) :: values(:)
    print '(a, *(1x, es25.17e3))', name, values
  end subroutine
end program
