! Gives the module every kind of array that Fortran has. The terms are small whole numbers, so the intrinsics are exact.
program sections
  use iso_c_binding, only: c_double, c_float
  use samebits
  implicit none
  type point
    real(c_double) :: x, y
    real(c_float) :: mass
  end type
  type(point), target :: points(5)
  real(c_double) :: a(4, 5), b(2, 3, 2, 2), bins(6)
  real(c_double), pointer :: pointed(:)
  real(c_double), allocatable :: none(:)
  complex(c_double) :: z(2)
  type(sb_accumulator) :: total
  integer :: i

  points = [(point(i, 10 * i, real(100 * i, c_float)), i = 1, 5)]
  a = reshape([(i, i = 1, size(a))], shape(a))
  b = reshape([(i, i = 1, size(b))], shape(b))
  z = [(1, 20), (3, 40)]
  pointed => points%y
  allocate(none(0))

  call check('components', [sb_sum(points%y), sb_dot(points%x, points%y), sb_sum(pointed), sb_sum(z%im)], &
    [sum(points%y), sum(points%x * points%y), sum(pointed), sum(aimag(z))])
  call check('floats', real([sb_sum(points%mass)], c_double), real([sum(points%mass)], c_double))
  call check('sections', [sb_sum(a(2, :)), sb_sum(a(::2, 2:4)), sb_sum(b(:, 2, :, :)), sb_dot(b, b(:, 3:1:-1, :, :))], &
    [sum(a(2, :)), sum(a(::2, 2:4)), sum(b(:, 2, :, :)), sum(b * b(:, 3:1:-1, :, :))])
  call check('along', sb_sum(transpose(a), dim=1), sum(a, 2))
  call sb_accumulate_all(total, 2 * none, none + 1)
  call check('empty', [sb_sum(none), sb_sum(2 * none), sb_sum(pack(a, a < 0)), sb_sum(a(4:1, 5:1)), &
    sb_dot(a(2, 1:0), -none), sb_sum(2 * a(1:0, 1:2), 1), sb_round(total)], [(0.0_c_double, i = 1, 8)])
  bins = 0
  call sb_scatter_add(bins(::2), [1, 3, 3], a(1, 1:3))
  call sb_scatter_add(bins, pack([1], .false.), 2 * none)
  call check('scatter', bins, real([1, 0, 0, 0, 14, 0], c_double))
  print '(a)', 'done'

contains

  subroutine check(name, found, expected)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: found(:), expected(:)
    if (.not. all(abs(found - expected) <= 0)) print *, name, found, 'should be', expected
  end subroutine
end program
