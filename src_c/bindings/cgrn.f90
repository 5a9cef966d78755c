! cgrn: evaluate a fitted network from Fortran 2018, through the C runtime of cgrn.h.
!
!     gfortran "$(python -m cgrn config --fortran-module)" sim.f90 $(python -m cgrn config --libs)
!
! Arrays are those of C with their axes reversed, so the input is always the first index. An array
! of the wrong shape stops the program with a message.
module cgrn
   use, intrinsic :: iso_c_binding
   implicit none
   private

   ! Assignment copies the handle, not the network: free it once.
   type, public :: cgrn_network
      private
      type(c_ptr) :: handle = c_null_ptr
      integer :: inputs = 0, outputs = 0
   contains
      procedure :: load, free, n_inputs, n_outputs, input_name, output_name
      procedure :: eval, eval_batch, eval_jacobian, eval_hessian, clamp
      procedure :: contains => is_inside
   end type

   abstract interface
      pure integer(c_size_t) function size_of(pointer) bind(C)
         import
         type(c_ptr), value :: pointer
      end function
      type(c_ptr) function name_of(network, index) bind(C)
         import
         type(c_ptr), value :: network
         integer(c_size_t), value :: index
      end function
      pure subroutine map_point(network, x, y) bind(C)
         import
         type(c_ptr), value :: network
         real(c_double), intent(in) :: x(*)
         real(c_double), intent(out) :: y(*)
      end subroutine
   end interface

   procedure(size_of), bind(C) :: cgrn_n_inputs, cgrn_n_outputs, strlen
   procedure(name_of), bind(C) :: cgrn_input_name, cgrn_output_name
   procedure(map_point), bind(C) :: cgrn_eval, cgrn_clamp

   interface
      integer(c_int) function cgrn_load(path, network) bind(C)
         import
         character(kind=c_char), intent(in) :: path(*)
         type(c_ptr), intent(out) :: network
      end function
      subroutine cgrn_free(network) bind(C)
         import
         type(c_ptr), value :: network
      end subroutine
      type(c_ptr) function cgrn_status_message(status) bind(C)
         import
         integer(c_int), value :: status
      end function
      pure subroutine cgrn_eval_batch(network, n, x, y) bind(C)
         import
         type(c_ptr), value :: network
         integer(c_size_t), value :: n
         real(c_double), intent(in) :: x(*)
         real(c_double), intent(out) :: y(*)
      end subroutine
      pure subroutine cgrn_eval_jacobian(network, x, y, jacobian) bind(C)
         import
         type(c_ptr), value :: network
         real(c_double), intent(in) :: x(*)
         real(c_double), intent(out) :: y(*), jacobian(*)
      end subroutine
      pure subroutine cgrn_eval_hessian(network, x, y, jacobian, hessian) bind(C)
         import
         type(c_ptr), value :: network
         real(c_double), intent(in) :: x(*)
         real(c_double), intent(out) :: y(*), jacobian(*), hessian(*)
      end subroutine
      pure integer(c_int) function cgrn_contains(network, x) bind(C)
         import
         type(c_ptr), value :: network
         real(c_double), intent(in) :: x(*)
      end function
   end interface

contains

   ! Frees any network already held. Trailing blanks in the path are ignored. A failure stops the
   ! program, unless `status` is there to receive the cgrn_status, which is 0 on success.
   subroutine load(self, path, status, message)
      class(cgrn_network), intent(inout) :: self
      character(*), intent(in) :: path
      integer, intent(out), optional :: status
      character(:), allocatable, intent(out), optional :: message
      character(:), allocatable :: cause
      integer(c_int) :: code

      call self%free()
      code = cgrn_load(trim(path)//c_null_char, self%handle)
      cause = from_c(cgrn_status_message(code))
      if (present(status)) status = code
      if (present(message)) message = cause
      if (code == 0) then
         self%inputs = int(cgrn_n_inputs(self%handle))
         self%outputs = int(cgrn_n_outputs(self%handle))
      else if (.not. present(status)) then
         error stop "cgrn: cannot load "//trim(path)//": "//cause
      end if
   end subroutine

   subroutine free(self)
      class(cgrn_network), intent(inout) :: self
      call cgrn_free(self%handle)
      self%handle = c_null_ptr
      self%inputs = 0
      self%outputs = 0
   end subroutine

   pure integer function n_inputs(self)
      class(cgrn_network), intent(in) :: self
      n_inputs = self%inputs
   end function

   pure integer function n_outputs(self)
      class(cgrn_network), intent(in) :: self
      n_outputs = self%outputs
   end function

   ! Counted from 1. Empty if the network has no names or the index is out of range.
   function input_name(self, index) result(name)
      class(cgrn_network), intent(in) :: self
      integer, intent(in) :: index
      character(:), allocatable :: name
      call check_loaded(self)
      name = from_c(cgrn_input_name(self%handle, int(index - 1, c_size_t)))
   end function

   function output_name(self, index) result(name)
      class(cgrn_network), intent(in) :: self
      integer, intent(in) :: index
      character(:), allocatable :: name
      call check_loaded(self)
      name = from_c(cgrn_output_name(self%handle, int(index - 1, c_size_t)))
   end function

   ! x(inputs) -> y(outputs)
   pure subroutine eval(self, x, y)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:)
      real(c_double), intent(out), contiguous :: y(:)
      call check_sizes(self, size(x), size(y))
      call cgrn_eval(self%handle, x, y)
   end subroutine

   ! x(inputs, n) -> y(outputs, n)
   pure subroutine eval_batch(self, x, y)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:, :)
      real(c_double), intent(out), contiguous :: y(:, :)
      call check_sizes(self, size(x, 1), size(y, 1))
      if (size(x, 2) /= size(y, 2)) error stop "cgrn: x and y must have as many columns"
      call cgrn_eval_batch(self%handle, size(x, 2, c_size_t), x, y)
   end subroutine

   ! jacobian(j, k) is the derivative of y(k) by x(j).
   pure subroutine eval_jacobian(self, x, y, jacobian)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:)
      real(c_double), intent(out), contiguous :: y(:), jacobian(:, :)
      call check_sizes(self, size(x), size(y))
      call check_jacobian(self, shape(jacobian))
      call cgrn_eval_jacobian(self%handle, x, y, jacobian)
   end subroutine

   ! hessian(i, j, k) is the derivative of y(k) by x(i) and x(j).
   pure subroutine eval_hessian(self, x, y, jacobian, hessian)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:)
      real(c_double), intent(out), contiguous :: y(:), jacobian(:, :), hessian(:, :, :)
      call check_sizes(self, size(x), size(y))
      call check_jacobian(self, shape(jacobian))
      if (any(shape(hessian) /= [self%inputs, self%inputs, self%outputs])) &
         error stop "cgrn: hessian must have the shape (inputs, inputs, outputs)"
      call cgrn_eval_hessian(self%handle, x, y, jacobian, hessian)
   end subroutine

   ! Whether x is inside the box of the training inputs and on their span.
   pure logical function is_inside(self, x)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:)
      call check_sizes(self, size(x), self%outputs)
      is_inside = cgrn_contains(self%handle, x) /= 0
   end function

   ! x, with each coordinate clipped to the box of the training inputs.
   pure function clamp(self, x) result(clamped)
      class(cgrn_network), intent(in) :: self
      real(c_double), intent(in), contiguous :: x(:)
      real(c_double) :: clamped(size(x))
      call check_sizes(self, size(x), self%outputs)
      call cgrn_clamp(self%handle, x, clamped)
   end function

   pure subroutine check_loaded(self)
      type(cgrn_network), intent(in) :: self
      if (.not. c_associated(self%handle)) error stop "cgrn: the network is not loaded"
   end subroutine

   pure subroutine check_sizes(self, inputs, outputs)
      type(cgrn_network), intent(in) :: self
      integer, intent(in) :: inputs, outputs
      call check_loaded(self)
      if (inputs /= self%inputs) error stop "cgrn: x must have one entry for each input"
      if (outputs /= self%outputs) error stop "cgrn: y must have one entry for each output"
   end subroutine

   pure subroutine check_jacobian(self, extents)
      type(cgrn_network), intent(in) :: self
      integer, intent(in) :: extents(2)
      if (any(extents /= [self%inputs, self%outputs])) &
         error stop "cgrn: jacobian must have the shape (inputs, outputs)"
   end subroutine

   ! A copy of a C string; empty for NULL.
   function from_c(pointer) result(text)
      type(c_ptr), intent(in) :: pointer
      character(:), allocatable :: text
      character(kind=c_char), pointer :: characters(:)
      text = ""
      if (.not. c_associated(pointer)) return
      call c_f_pointer(pointer, characters, [strlen(pointer)])
      text = transfer(characters, repeat(" ", size(characters)))
   end function

end module
