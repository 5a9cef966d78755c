! Swings two pendulums: one by the network that fit.py saved, and one by the true force.
!
!     gfortran "$(python -m cgrn config --fortran-module)" pendulum.f90 \
!         $(python -m cgrn config --libs) -o pendulum && ./pendulum
program pendulum
   use, intrinsic :: iso_fortran_env, only: dp => real64
   use cgrn, only: cgrn_network
   implicit none

   type(cgrn_network) :: network
   real(dp) :: fitted(2) = [2, 0], exact(2) = [2, 0], force(1)
   integer :: step

   call network%load("force.cgrn")
   do step = 1, 10000
      call network%eval(fitted, force)
      call advance(fitted, force(1))
      call advance(exact, true_force(exact))
   end do
   print "(a, f12.9, a, f12.9)", "angle after 10 s: fitted ", fitted(1), " true ", exact(1)
   call network%free()

contains

   real(dp) function true_force(state)
      real(dp), intent(in) :: state(2)
      true_force = -sin(state(1)) - 0.1_dp*state(2)*sqrt(1 + state(2)**2)
   end function

   ! One semi-implicit Euler step of (angle, speed).
   subroutine advance(state, force)
      real(dp), intent(inout) :: state(2)
      real(dp), intent(in) :: force
      real(dp), parameter :: dt = 1e-3_dp
      state(2) = state(2) + dt*force
      state(1) = state(1) + dt*state(2)
   end subroutine

end program
