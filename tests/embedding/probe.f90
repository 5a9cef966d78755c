! Prints everything that model.cgrn, from 3 inputs to 2 outputs, says about two points. An argument
! names a mistake to make first.
program probe
   use, intrinsic :: iso_fortran_env, only: dp => real64
   use cgrn
   implicit none

   type(cgrn_network) :: network, empty
   real(dp) :: x(3, 2), rows(2, 3), y(2), batch(2, 2), jacobian(3, 2), hessian(3, 3, 2)
   character(40) :: path = "model.cgrn", mistake
   character(:), allocatable :: message
   integer :: status

   x = reshape([1, 2, 3, 4, 50, 6]/10.0_dp, shape(x))
   rows = transpose(x)
   call network%load("absent.cgrn", status, message)
   print "(i0, 1x, a)", status, message
   call network%load(path)

   call get_command_argument(1, mistake)
   select case (mistake)
   case ("path"); call network%load("absent.cgrn")
   case ("unloaded"); call empty%eval(x(:, 1), y)
   case ("x"); call network%eval(x(:2, 1), y)
   case ("y"); call network%eval(x(:, 1), y(:1))
   case ("batch"); call network%eval_batch(x, batch(:, :1))
   case ("jacobian"); call network%eval_jacobian(x(:, 1), y, rows)
   case ("hessian"); call network%eval_hessian(x(:, 1), y, jacobian, hessian(:, :, :1))
   end select

   print "(*(a, '|'))", network%input_name(1), network%input_name(3), network%input_name(0), &
      network%output_name(1)
   print *, network%n_inputs(), network%n_outputs()
   print *, merge(1, 0, [network%contains(x(:, 1)), network%contains(x(:, 2))])
   print *, network%clamp(x(:, 2))
   call network%eval(rows(1, :), y)
   print *, y
   call network%eval_batch(x, batch)
   print *, batch
   call network%eval_jacobian(x(:, 1), y, jacobian)
   print *, jacobian
   call network%eval_hessian(x(:, 1), y, jacobian, hessian)
   print *, hessian
   call network%free()
   call network%free()
end program
