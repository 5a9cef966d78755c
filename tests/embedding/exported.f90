! Prints everything that an exported model says. With an argument, it passes a wrong shape.
program exported
    use drag_interface
    implicit none
    integer, parameter :: wp = drag_real, d = drag_n_inputs, q = drag_n_outputs
    real(wp) :: x(d, 2), y(q), batch(q, 2), jacobian(d, q), hessian(d, d, q)

    x = reshape([0.25, 0.5, 0.75, 0.5, 5.0, 0.5], shape(x))
    if (command_argument_count() > 0) call drag_eval_batch(x, batch(:, 1:1))
    print *, drag_self_test(), merge(1, 0, [drag_contains(x(:, 1)), drag_contains(x(:, 2))])
    print *, drag_clamp(x(:, 2))
    call drag_eval(x(:, 1), y)
    call drag_eval_batch(x, batch)
    print *, y, batch
    call drag_eval_jacobian(x(:, 1), y, jacobian)
    print *, jacobian
    call drag_eval_hessian(x(:, 1), y, jacobian, hessian)
    print *, hessian
end program
