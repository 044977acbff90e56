! Reads managed memory while a region is still queued. Its first region has been waited for.
program early
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function cuMemAllocManaged(p, n, flags) bind(C, name="cuMemAllocManaged")
      import
      type(c_ptr) :: p
      integer(c_size_t), value :: n
      integer(c_int), value :: flags
    end function
  end interface
  type(c_ptr) :: p
  real, pointer, contiguous :: a(:)
  real :: b(1000)
  integer :: i
  b = 1
  !$acc parallel loop copy(b) async(2)
  do i = 1, 1000
    b(i) = b(i) + i
  end do
  !$acc wait
  i = cuMemAllocManaged(p, 4000_c_size_t, 1)
  call c_f_pointer(p, a, [1000])
  a = 1
  call work(a)
  print *, a(1000), b(3)
contains
  subroutine work(x)
    real :: x(1000)
    integer :: i
    !$acc parallel loop deviceptr(x) async(1)
    do i = 1, 1000
      x(i) = x(i) + i
    end do
  end subroutine
end program
