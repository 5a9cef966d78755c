! A loop over points, through the Fortran module.
module fortran_loop
   use, intrinsic :: iso_c_binding
   use cgrn, only: cgrn_network
   implicit none
   type(cgrn_network) :: network
contains
   subroutine load(length, path) bind(C)
      integer(c_int), value :: length
      character(kind=c_char), intent(in) :: path(length)
      call network%load(transfer(path, repeat(" ", length)))
   end subroutine

   subroutine loop(n, x, y) bind(C)
      integer(c_int), value :: n
      real(c_double), intent(in) :: x(network%n_inputs(), n)
      real(c_double), intent(out) :: y(1, n)
      integer :: i
      do i = 1, n
         call network%eval(x(:, i), y(:, i))
      end do
   end subroutine
end module
