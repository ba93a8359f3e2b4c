! A Fortran program that owns its arrays, and has Fusel solve Poisson's equation in one of them.
program poisson
    use, intrinsic :: iso_c_binding, only: c_double, c_int
    implicit none

    interface
        function solve_poisson(u, f, nx, ny, h, tolerance) result(steps) bind(c)
            import :: c_double, c_int
            integer(c_int), value :: nx, ny
            real(c_double), intent(inout) :: u(nx, ny)
            real(c_double), intent(in) :: f(nx, ny)
            real(c_double), value :: h, tolerance
            integer(c_int) :: steps
        end function
    end interface

    integer(c_int), parameter :: nx = 129, ny = 97
    real(c_double), parameter :: h = 1.0_c_double / (nx - 1)
    real(c_double), allocatable :: u(:, :), f(:, :), exact(:, :)
    real(c_double) :: x, y, worst
    integer :: i, j, steps

    ! The five-point stencil is exact for a cubic, so all of the error is the solver's.
    allocate (f(nx, ny), exact(nx, ny))
    do j = 1, ny
        do i = 1, nx
            x = (i - 1) * h
            y = (j - 1) * h
            exact(i, j) = x**3 + x * y**2 - 2 * y**3
            f(i, j) = 12 * y - 8 * x
        end do
    end do
    u = exact
    u(2:nx - 1, 2:ny - 1) = 1

    steps = solve_poisson(u, f, nx, ny, h, 1e-12_c_double)
    if (steps < 0) error stop 'the solver failed'

    worst = maxval(abs(u - exact))
    print '(i0, " x ", i0, " points, ", i0, " steps, largest error ", es7.1)', nx, ny, steps, worst
    if (.not. all(abs(u - exact) < 1e-9_c_double)) error stop 'the solution is wrong'
end program
