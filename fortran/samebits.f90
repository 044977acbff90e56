! libsamebits for Fortran: correctly rounded math, unfused arithmetic, double-double and exact totals.
!
! All of samebits_elements is elemental, and can be called in OpenACC regions. The module samebits adds whole arrays, on
! the host. Compile this file and offload.c with the program, and link with -lsamebits.
module samebits_elements
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_float, c_int, c_int64_t
  implicit none
  private
  public :: sb_dd, sb_accumulator, sb_compact, sb_exp, sb_exp2, sb_expm1, sb_log, sb_log2, sb_log10, sb_log1p, &
    sb_sin, sb_cos, sb_tan, sb_atan, sb_tanh, sb_atan2, sb_pow, sb_add, sb_sub, sb_mul, operator(+), operator(-), &
    operator(*), operator(/), operator(==), operator(/=), operator(<), operator(>), operator(<=), operator(>=), abs, &
    sqrt, dble, assignment(=), sb_accumulate, sb_atomic_add, sb_round, sb_roundf, sb_out_of_range

  type, bind(C) :: sb_dd
    real(c_double) :: hi = 0, lo = 0
  end type

  ! Both start empty. To empty one again, assign sb_accumulator() or sb_compact(). The words are private, or
  ! sb_accumulator(x) would store x in each of them.
  type, bind(C) :: sb_accumulator
    integer(c_int64_t), private :: words(84) = 0
  end type

  type, bind(C) :: sb_compact
    integer(c_int64_t), private :: words(8) = 0
  end type

  abstract interface
    elemental function of_double(a) result(r)
      import
      real(c_double), intent(in) :: a
      real(c_double) :: r
    end function

    elemental function of_float(a) result(r)
      import
      real(c_float), intent(in) :: a
      real(c_float) :: r
    end function

    elemental function of_doubles(a, b) result(r)
      import
      real(c_double), intent(in) :: a
      real(c_double), intent(in) :: b
      real(c_double) :: r
    end function

    elemental function of_floats(a, b) result(r)
      import
      real(c_float), intent(in) :: a
      real(c_float), intent(in) :: b
      real(c_float) :: r
    end function

    elemental function of_dd(a) result(r)
      import
      type(sb_dd), intent(in) :: a
      type(sb_dd) :: r
    end function

    elemental function double_of_dd(a) result(r)
      import
      type(sb_dd), intent(in) :: a
      real(c_double) :: r
    end function

    elemental function of_dds(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      type(sb_dd), intent(in) :: b
      type(sb_dd) :: r
    end function

    elemental function of_dd_double(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      real(c_double), intent(in) :: b
      type(sb_dd) :: r
    end function

    elemental function of_dd_int(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      integer(c_int), intent(in) :: b
      type(sb_dd) :: r
    end function

    elemental function of_double_dd(a, b) result(r)
      import
      real(c_double), intent(in) :: a
      type(sb_dd), intent(in) :: b
      type(sb_dd) :: r
    end function

    elemental function of_int_dd(a, b) result(r)
      import
      integer(c_int), intent(in) :: a
      type(sb_dd), intent(in) :: b
      type(sb_dd) :: r
    end function

    elemental function test_dds(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      type(sb_dd), intent(in) :: b
      logical(c_bool) :: r
    end function

    elemental function test_dd_double(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      real(c_double), intent(in) :: b
      logical(c_bool) :: r
    end function

    elemental function test_dd_int(a, b) result(r)
      import
      type(sb_dd), intent(in) :: a
      integer(c_int), intent(in) :: b
      logical(c_bool) :: r
    end function

    elemental function test_double_dd(a, b) result(r)
      import
      real(c_double), intent(in) :: a
      type(sb_dd), intent(in) :: b
      logical(c_bool) :: r
    end function

    elemental function test_int_dd(a, b) result(r)
      import
      integer(c_int), intent(in) :: a
      type(sb_dd), intent(in) :: b
      logical(c_bool) :: r
    end function

    elemental subroutine set_dd(a, x)
      import
      type(sb_dd), intent(inout) :: a
      real(c_double), intent(in) :: x
    end subroutine

    elemental subroutine set_dd_int(a, x)
      import
      type(sb_dd), intent(inout) :: a
      integer(c_int), intent(in) :: x
    end subroutine

    elemental subroutine accumulator_add(total, x)
      import
      type(sb_accumulator), intent(inout) :: total
      real(c_double), intent(in) :: x
    end subroutine

    elemental subroutine accumulator_addf(total, x)
      import
      type(sb_accumulator), intent(inout) :: total
      real(c_float), intent(in) :: x
    end subroutine

    elemental subroutine accumulator_add_product(total, x, y)
      import
      type(sb_accumulator), intent(inout) :: total
      real(c_double), intent(in) :: x
      real(c_double), intent(in) :: y
    end subroutine

    elemental subroutine accumulator_merge(total, other)
      import
      type(sb_accumulator), intent(inout) :: total
      type(sb_accumulator), intent(in) :: other
    end subroutine

    elemental function accumulator_round(a) result(r)
      import
      type(sb_accumulator), intent(in) :: a
      real(c_double) :: r
    end function

    elemental function accumulator_roundf(a) result(r)
      import
      type(sb_accumulator), intent(in) :: a
      real(c_float) :: r
    end function

    elemental function accumulator_out_of_range(a) result(r)
      import
      type(sb_accumulator), intent(in) :: a
      logical(c_bool) :: r
    end function

    elemental subroutine compact_add(total, x)
      import
      type(sb_compact), intent(inout) :: total
      real(c_double), intent(in) :: x
    end subroutine

    elemental subroutine compact_addf(total, x)
      import
      type(sb_compact), intent(inout) :: total
      real(c_float), intent(in) :: x
    end subroutine

    elemental subroutine compact_add_product(total, x, y)
      import
      type(sb_compact), intent(inout) :: total
      real(c_double), intent(in) :: x
      real(c_double), intent(in) :: y
    end subroutine

    elemental subroutine compact_merge(total, other)
      import
      type(sb_compact), intent(inout) :: total
      type(sb_compact), intent(in) :: other
    end subroutine

    elemental function compact_round(a) result(r)
      import
      type(sb_compact), intent(in) :: a
      real(c_double) :: r
    end function

    elemental function compact_roundf(a) result(r)
      import
      type(sb_compact), intent(in) :: a
      real(c_float) :: r
    end function

    elemental function compact_out_of_range(a) result(r)
      import
      type(sb_compact), intent(in) :: a
      logical(c_bool) :: r
    end function
  end interface

  ! These are in procedures.h.
  procedure(of_double) :: sb_f_exp, sb_f_exp2, sb_f_expm1, sb_f_log, sb_f_log2, sb_f_log10, sb_f_log1p, sb_f_sin, &
    sb_f_cos, sb_f_tan, sb_f_atan, sb_f_tanh
  procedure(of_float) :: sb_f_expf, sb_f_exp2f, sb_f_expm1f, sb_f_logf, sb_f_log2f, sb_f_log10f, sb_f_log1pf, &
    sb_f_sinf, sb_f_cosf, sb_f_tanf, sb_f_atanf, sb_f_tanhf
  procedure(of_doubles) :: sb_f_atan2, sb_f_pow, sb_f_add, sb_f_sub, sb_f_mul
  procedure(of_floats) :: sb_f_atan2f, sb_f_powf, sb_f_addf, sb_f_subf, sb_f_mulf
  procedure(of_dds) :: sb_f_dd_add, sb_f_dd_sub, sb_f_dd_mul, sb_f_dd_div
  procedure(of_dd_double) :: sb_f_dd_add_double, sb_f_dd_sub_double, sb_f_dd_mul_double, sb_f_dd_div_double
  procedure(of_dd_int) :: sb_f_dd_add_int, sb_f_dd_sub_int, sb_f_dd_mul_int, sb_f_dd_div_int
  procedure(of_double_dd) :: sb_f_double_add_dd, sb_f_double_sub_dd, sb_f_double_mul_dd, sb_f_double_div_dd
  procedure(of_int_dd) :: sb_f_int_add_dd, sb_f_int_sub_dd, sb_f_int_mul_dd, sb_f_int_div_dd
  procedure(test_dds) :: sb_f_dd_eq, sb_f_dd_ne, sb_f_dd_lt, sb_f_dd_gt, sb_f_dd_le, sb_f_dd_ge
  procedure(test_dd_double) :: sb_f_dd_eq_double, sb_f_dd_ne_double, sb_f_dd_lt_double, sb_f_dd_gt_double, &
    sb_f_dd_le_double, sb_f_dd_ge_double
  procedure(test_dd_int) :: sb_f_dd_eq_int, sb_f_dd_ne_int, sb_f_dd_lt_int, sb_f_dd_gt_int, &
    sb_f_dd_le_int, sb_f_dd_ge_int
  procedure(test_double_dd) :: sb_f_double_eq_dd, sb_f_double_ne_dd, sb_f_double_lt_dd, sb_f_double_gt_dd, &
    sb_f_double_le_dd, sb_f_double_ge_dd
  procedure(test_int_dd) :: sb_f_int_eq_dd, sb_f_int_ne_dd, sb_f_int_lt_dd, sb_f_int_gt_dd, &
    sb_f_int_le_dd, sb_f_int_ge_dd
  procedure(of_dd) :: sb_f_dd_neg, sb_f_dd_abs, sb_f_dd_sqrt
  procedure(double_of_dd) :: sb_f_dd_dble
  procedure(set_dd) :: sb_f_dd_assign
  procedure(set_dd_int) :: sb_f_dd_assign_int
  procedure(accumulator_add) :: sb_f_accumulator_add, sb_f_accumulator_atomic_add
  procedure(accumulator_addf) :: sb_f_accumulator_addf, sb_f_accumulator_atomic_addf
  procedure(accumulator_add_product) :: sb_f_accumulator_add_product, sb_f_accumulator_atomic_add_product
  procedure(accumulator_merge) :: sb_f_accumulator_merge, sb_f_accumulator_atomic_merge
  procedure(accumulator_round) :: sb_f_accumulator_round
  procedure(accumulator_roundf) :: sb_f_accumulator_roundf
  procedure(accumulator_out_of_range) :: sb_f_accumulator_out_of_range
  procedure(compact_add) :: sb_f_compact_add, sb_f_compact_atomic_add
  procedure(compact_addf) :: sb_f_compact_addf, sb_f_compact_atomic_addf
  procedure(compact_add_product) :: sb_f_compact_add_product, sb_f_compact_atomic_add_product
  procedure(compact_merge) :: sb_f_compact_merge, sb_f_compact_atomic_merge
  procedure(compact_round) :: sb_f_compact_round
  procedure(compact_roundf) :: sb_f_compact_roundf
  procedure(compact_out_of_range) :: sb_f_compact_out_of_range

  interface sb_exp
    procedure sb_f_exp, sb_f_expf
  end interface
  interface sb_exp2
    procedure sb_f_exp2, sb_f_exp2f
  end interface
  interface sb_expm1
    procedure sb_f_expm1, sb_f_expm1f
  end interface
  interface sb_log
    procedure sb_f_log, sb_f_logf
  end interface
  interface sb_log2
    procedure sb_f_log2, sb_f_log2f
  end interface
  interface sb_log10
    procedure sb_f_log10, sb_f_log10f
  end interface
  interface sb_log1p
    procedure sb_f_log1p, sb_f_log1pf
  end interface
  interface sb_sin
    procedure sb_f_sin, sb_f_sinf
  end interface
  interface sb_cos
    procedure sb_f_cos, sb_f_cosf
  end interface
  interface sb_tan
    procedure sb_f_tan, sb_f_tanf
  end interface
  interface sb_atan
    procedure sb_f_atan, sb_f_atanf
  end interface
  interface sb_tanh
    procedure sb_f_tanh, sb_f_tanhf
  end interface
  interface sb_atan2
    procedure sb_f_atan2, sb_f_atan2f
  end interface
  interface sb_pow
    procedure sb_f_pow, sb_f_powf
  end interface
  interface sb_add
    procedure sb_f_add, sb_f_addf
  end interface
  interface sb_sub
    procedure sb_f_sub, sb_f_subf
  end interface
  interface sb_mul
    procedure sb_f_mul, sb_f_mulf
  end interface
  interface operator(+)
    procedure sb_f_dd_add, sb_f_dd_add_double, sb_f_double_add_dd, sb_f_dd_add_int, sb_f_int_add_dd
  end interface
  interface operator(-)
    procedure sb_f_dd_sub, sb_f_dd_sub_double, sb_f_double_sub_dd, sb_f_dd_sub_int, sb_f_int_sub_dd, sb_f_dd_neg
  end interface
  interface operator(*)
    procedure sb_f_dd_mul, sb_f_dd_mul_double, sb_f_double_mul_dd, sb_f_dd_mul_int, sb_f_int_mul_dd
  end interface
  interface operator(/)
    procedure sb_f_dd_div, sb_f_dd_div_double, sb_f_double_div_dd, sb_f_dd_div_int, sb_f_int_div_dd
  end interface
  interface operator(==)
    procedure sb_f_dd_eq, sb_f_dd_eq_double, sb_f_double_eq_dd, sb_f_dd_eq_int, sb_f_int_eq_dd
  end interface
  interface operator(/=)
    procedure sb_f_dd_ne, sb_f_dd_ne_double, sb_f_double_ne_dd, sb_f_dd_ne_int, sb_f_int_ne_dd
  end interface
  interface operator(<)
    procedure sb_f_dd_lt, sb_f_dd_lt_double, sb_f_double_lt_dd, sb_f_dd_lt_int, sb_f_int_lt_dd
  end interface
  interface operator(>)
    procedure sb_f_dd_gt, sb_f_dd_gt_double, sb_f_double_gt_dd, sb_f_dd_gt_int, sb_f_int_gt_dd
  end interface
  interface operator(<=)
    procedure sb_f_dd_le, sb_f_dd_le_double, sb_f_double_le_dd, sb_f_dd_le_int, sb_f_int_le_dd
  end interface
  interface operator(>=)
    procedure sb_f_dd_ge, sb_f_dd_ge_double, sb_f_double_ge_dd, sb_f_dd_ge_int, sb_f_int_ge_dd
  end interface
  interface abs
    procedure sb_f_dd_abs
  end interface
  interface sqrt
    procedure sb_f_dd_sqrt
  end interface
  interface dble
    procedure sb_f_dd_dble
  end interface
  interface assignment(=)
    procedure sb_f_dd_assign, sb_f_dd_assign_int
  end interface
  interface sb_accumulate
    procedure sb_f_accumulator_add, sb_f_accumulator_addf, sb_f_accumulator_add_product, sb_f_accumulator_merge, &
      sb_f_compact_add, sb_f_compact_addf, sb_f_compact_add_product, sb_f_compact_merge
  end interface
  interface sb_atomic_add
    procedure sb_f_accumulator_atomic_add, sb_f_accumulator_atomic_addf, sb_f_accumulator_atomic_add_product, &
      sb_f_accumulator_atomic_merge, sb_f_compact_atomic_add, sb_f_compact_atomic_addf, &
      sb_f_compact_atomic_add_product, sb_f_compact_atomic_merge
  end interface
  interface sb_round
    procedure sb_f_accumulator_round, sb_f_compact_round
  end interface
  interface sb_roundf
    procedure sb_f_accumulator_roundf, sb_f_compact_roundf
  end interface
  interface sb_out_of_range
    procedure sb_f_accumulator_out_of_range, sb_f_compact_out_of_range
  end interface
end module

module samebits
  use, intrinsic :: iso_c_binding
  use samebits_elements
  implicit none
  private
  public :: sb_dd, sb_accumulator, sb_compact, sb_exp, sb_exp2, sb_expm1, sb_log, sb_log2, sb_log10, sb_log1p, &
    sb_sin, sb_cos, sb_tan, sb_atan, sb_tanh, sb_atan2, sb_pow, sb_add, sb_sub, sb_mul, operator(+), operator(-), &
    operator(*), operator(/), operator(==), operator(/=), operator(<), operator(>), operator(<=), operator(>=), abs, &
    sqrt, dble, assignment(=), sb_accumulate, sb_atomic_add, sb_round, sb_roundf, sb_out_of_range
  public :: sb_sum, sb_dot, sb_accumulate_all, sb_scatter_add, sb_save, sb_load, sb_mpi_merge

  ! For MPI_Type_contiguous, of MPI_INTEGER8; and the length of what sb_save writes.
  integer, parameter, public :: sb_accumulator_words = storage_size(sb_accumulator()) / 64, sb_accumulator_bytes = 554

  ! As in arrays.h.
  enum, bind(C)
    enumerator :: floats, doubles, int32s, int64s, accumulators
  end enum
  integer, parameter :: most_axes = 16, element_bytes(floats:accumulators) = [4, 8, 4, 8, 8 * sb_accumulator_words]

  ! One that is written through is never intent(in), from which GCC concludes that its data stay the same too.
  type, bind(C) :: array
    type(c_ptr) :: data
    integer(c_int) :: type, rank
    integer(c_int64_t) :: shape(most_axes), strides(most_axes)
  end type

  ! The same type as mpi_f08's, since it has the same name, the same component and bind(C).
  type, bind(C) :: MPI_Datatype
    integer(c_int) :: MPI_VAL
  end type

  interface
    type(array) function vector(data, type, count) bind(C, name='sb_vector')
      import
      type(c_ptr), value :: data
      integer(c_int), value :: type
      integer(c_size_t), value :: count
    end function

    integer(c_int) function sum_axes(out, x, y) bind(C, name='sb_sum_axes')
      import
      type(array) :: out
      type(array), intent(in) :: x
      type(array), intent(in), optional :: y
    end function

    integer(c_int) function scatter_add(out, index, values) bind(C, name='sb_scatter_add')
      import
      type(array) :: out
      type(array), intent(in) :: index, values
    end function

    subroutine sb_save(total, bytes) bind(C, name='sb_accumulator_save')
      import
      type(sb_accumulator), intent(in) :: total
      integer(c_int8_t), intent(out) :: bytes(sb_accumulator_bytes)
    end subroutine

    integer(c_int) function load(total, bytes, size) bind(C, name='sb_accumulator_load')
      import
      type(sb_accumulator), intent(inout) :: total
      integer(c_int8_t), intent(in) :: bytes(*)
      integer(c_size_t), value :: size
    end function

    type(c_ptr) function last_error() bind(C, name='sb_last_error')
      import
    end function

    integer(c_size_t) function strlen(text) bind(C)
      import
      type(c_ptr), value :: text
    end function
  end interface

  interface sb_sum
    procedure sum_doubles_1, sum_doubles_2, sum_doubles_3, sum_doubles_4, &
      sum_floats_1, sum_floats_2, sum_floats_3, sum_floats_4, sum_doubles_along, sum_floats_along
  end interface
  interface sb_dot
    procedure dot_doubles_1, dot_doubles_2, dot_doubles_3, dot_doubles_4, &
      dot_floats_1, dot_floats_2, dot_floats_3, dot_floats_4
  end interface
  interface sb_accumulate_all
    procedure accumulate_doubles, accumulate_floats
  end interface
  interface sb_scatter_add
    procedure scatter_doubles, scatter_floats
  end interface

contains

  type(array) function view(x, type)
    type(*), target, contiguous :: x(..)
    integer(c_int), intent(in) :: type
    integer :: axis
    ! By way of C, which tells the compiler that the data may change.
    view = vector(c_loc(x), type, 0_c_size_t)
    view%rank = int(rank(x), c_int)
    view%shape(:rank(x)) = max(shape(x, c_int64_t), 0_c_int64_t)
    view%strides(:rank(x)) = [(element_bytes(type) * product(view%shape(:axis - 1)), axis = 1, rank(x))]
  end function

  ! As with Fortran's own statements, an error stops the program unless `stat` is there to take it.
  subroutine settle(status, stat, problem)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(in), optional :: problem
    character, pointer :: words(:)
    if (present(stat)) stat = status
    if (present(stat) .or. status == 0) return
    if (present(problem)) error stop 'samebits: ' // problem
    call c_f_pointer(last_error(), words, [strlen(last_error())])
    error stop 'samebits: ' // transfer(words, repeat(' ', size(words)))
  end subroutine

  subroutine add_up(total, total_type, type, x, y)
    type(*), target :: total
    integer(c_int), intent(in) :: total_type, type
    type(*), target, contiguous :: x(..)
    type(*), target, contiguous, optional :: y(..)
    type(array) :: out
    out = vector(c_loc(total), total_type, 0_c_size_t)
    out%rank = 0
    if (present(y)) then
      call settle(sum_axes(out, view(x, type), view(y, type)))
    else
      call settle(sum_axes(out, view(x, type)))
    end if
  end subroutine

  subroutine sum_along(totals, x, dim)
    type(array) :: totals
    type(array), intent(in) :: x
    integer, intent(in) :: dim
    type(array) :: out
    if (dim /= 1 .and. dim /= 2) error stop 'samebits: the dim of sb_sum must be 1 or 2'
    out = array(totals%data, totals%type, 2, x%shape, totals%strides(1))
    out%shape(dim) = 1
    call settle(sum_axes(out, x))
  end subroutine

  subroutine scatter(out, index, values, stat)
    type(array) :: out
    type(array), intent(in) :: values
    integer, intent(in) :: index(:)
    integer, intent(out), optional :: stat
    integer(c_int64_t), allocatable, target :: from_zero(:)
    integer(c_int), parameter :: wrong_index = 3
    if (any(index < 1 .or. index > out%shape(1))) then
      call settle(wrong_index, stat, 'each index of sb_scatter_add must lie from 1 to size(out)')
    else
      allocate(from_zero, source=index - 1_c_int64_t)
      call settle(scatter_add(out, view(from_zero, int64s), values), stat)
    end if
  end subroutine

  function sum_doubles_along(x, dim) result(totals)
    real(c_double), intent(in), target, contiguous :: x(:, :)
    integer, intent(in) :: dim
    real(c_double), target :: totals(size(x, merge(2, 1, dim == 1)))
    call sum_along(view(totals, doubles), view(x, doubles), dim)
  end function

  subroutine scatter_doubles(out, index, values, stat)
    real(c_double), intent(inout), target, contiguous :: out(:)
    integer, intent(in) :: index(:)
    real(c_double), intent(in), target, contiguous :: values(:)
    integer, intent(out), optional :: stat
    call scatter(view(out, doubles), index, view(values, doubles), stat)
  end subroutine

  function sum_floats_along(x, dim) result(totals)
    real(c_float), intent(in), target, contiguous :: x(:, :)
    integer, intent(in) :: dim
    real(c_float), target :: totals(size(x, merge(2, 1, dim == 1)))
    call sum_along(view(totals, floats), view(x, floats), dim)
  end function

  subroutine scatter_floats(out, index, values, stat)
    real(c_float), intent(inout), target, contiguous :: out(:)
    integer, intent(in) :: index(:)
    real(c_float), intent(in), target, contiguous :: values(:)
    integer, intent(out), optional :: stat
    call scatter(view(out, floats), index, view(values, floats), stat)
  end subroutine

  ! Each rank is spelled out. To an argument of assumed rank, gfortran gives an empty expression and an array of assumed
  ! size the same shape, -1.
  real(c_double) function sum_doubles_1(x) result(total)
    real(c_double), intent(in), contiguous :: x(:)
    call add_up(total, doubles, doubles, x)
  end function
  real(c_double) function dot_doubles_1(x, y) result(total)
    real(c_double), intent(in), contiguous :: x(:), y(:)
    call add_up(total, doubles, doubles, x, y)
  end function

  real(c_double) function sum_doubles_2(x) result(total)
    real(c_double), intent(in), contiguous :: x(:, :)
    call add_up(total, doubles, doubles, x)
  end function
  real(c_double) function dot_doubles_2(x, y) result(total)
    real(c_double), intent(in), contiguous :: x(:, :), y(:, :)
    call add_up(total, doubles, doubles, x, y)
  end function

  real(c_double) function sum_doubles_3(x) result(total)
    real(c_double), intent(in), contiguous :: x(:, :, :)
    call add_up(total, doubles, doubles, x)
  end function
  real(c_double) function dot_doubles_3(x, y) result(total)
    real(c_double), intent(in), contiguous :: x(:, :, :), y(:, :, :)
    call add_up(total, doubles, doubles, x, y)
  end function

  real(c_double) function sum_doubles_4(x) result(total)
    real(c_double), intent(in), contiguous :: x(:, :, :, :)
    call add_up(total, doubles, doubles, x)
  end function
  real(c_double) function dot_doubles_4(x, y) result(total)
    real(c_double), intent(in), contiguous :: x(:, :, :, :), y(:, :, :, :)
    call add_up(total, doubles, doubles, x, y)
  end function

  real(c_float) function sum_floats_1(x) result(total)
    real(c_float), intent(in), contiguous :: x(:)
    call add_up(total, floats, floats, x)
  end function
  real(c_float) function dot_floats_1(x, y) result(total)
    real(c_float), intent(in), contiguous :: x(:), y(:)
    call add_up(total, floats, floats, x, y)
  end function

  real(c_float) function sum_floats_2(x) result(total)
    real(c_float), intent(in), contiguous :: x(:, :)
    call add_up(total, floats, floats, x)
  end function
  real(c_float) function dot_floats_2(x, y) result(total)
    real(c_float), intent(in), contiguous :: x(:, :), y(:, :)
    call add_up(total, floats, floats, x, y)
  end function

  real(c_float) function sum_floats_3(x) result(total)
    real(c_float), intent(in), contiguous :: x(:, :, :)
    call add_up(total, floats, floats, x)
  end function
  real(c_float) function dot_floats_3(x, y) result(total)
    real(c_float), intent(in), contiguous :: x(:, :, :), y(:, :, :)
    call add_up(total, floats, floats, x, y)
  end function

  real(c_float) function sum_floats_4(x) result(total)
    real(c_float), intent(in), contiguous :: x(:, :, :, :)
    call add_up(total, floats, floats, x)
  end function
  real(c_float) function dot_floats_4(x, y) result(total)
    real(c_float), intent(in), contiguous :: x(:, :, :, :), y(:, :, :, :)
    call add_up(total, floats, floats, x, y)
  end function

  subroutine accumulate_doubles(total, x, y)
    type(sb_accumulator), intent(inout) :: total
    real(c_double), intent(in), contiguous :: x(:)
    real(c_double), intent(in), contiguous, optional :: y(:)
    call add_up(total, accumulators, doubles, x, y)
  end subroutine

  subroutine accumulate_floats(total, x, y)
    type(sb_accumulator), intent(inout) :: total
    real(c_float), intent(in), contiguous :: x(:)
    real(c_float), intent(in), contiguous, optional :: y(:)
    call add_up(total, accumulators, floats, x, y)
  end subroutine

  subroutine sb_load(total, bytes, stat)
    type(sb_accumulator), intent(inout) :: total
    integer(c_int8_t), intent(in) :: bytes(:)
    integer, intent(out), optional :: stat
    call settle(load(total, bytes, size(bytes, kind=c_size_t)), stat)
  end subroutine

  ! The function to give MPI_Op_create. It has the interface that mpi_f08 demands. The module mpi and mpif.h check
  ! none, and pass the same addresses.
  subroutine sb_mpi_merge(from, into, count, datatype)
    type(c_ptr), value :: from, into
    integer :: count
    type(MPI_Datatype) :: datatype
    type(sb_accumulator), pointer :: terms(:), totals(:)
    call c_f_pointer(from, terms, [count])
    call c_f_pointer(into, totals, [count])
    associate (unused => datatype)
      call sb_accumulate(totals, terms)
    end associate
  end subroutine
end module
