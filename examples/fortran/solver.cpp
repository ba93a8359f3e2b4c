// A Poisson solver with a C interface, which updates its caller's array. main.f90 calls it.
#include <fusel/fusel.hpp>

#include <cmath>
#include <iostream>
#include <span>
#include <stdexcept>
#include <utility>

namespace fl = fusel;

namespace {

constexpr fl::slice inner(1, -1);

/// -h² Δu at the inner points.
fl::expr<double> five_point(const fl::view<double>& u) {
    constexpr fl::slice before(0, -2);
    constexpr fl::slice after(2, {});
    return 4 * u(inner, inner) - u(before, inner) - u(after, inner) - u(inner, before) - u(inner, after);
}

/// Conjugate gradients. A statement on borrowed memory runs alone, and a GPU copies what it touches. So the
/// loop finds a correction in Fusel's own arrays, and one statement adds that to `u`.
int solve(const fl::view<double>& u, const fl::view<const double>& f, double h, double tolerance) {
    fl::array<double> residual = h * h * f(inner, inner) - five_point(u);
    fl::array<double> correction = fl::zeros<double>(residual.shape());
    fl::array<double> direction = fl::zeros<double>(u.shape()); // its border stays 0
    double norm = fl::item(fl::sum(residual * residual));
    double previous = norm;
    const double goal = tolerance * tolerance * norm;
    int steps = 0;
    for (; norm > goal && steps < u.size(); ++steps) {
        direction(inner, inner) = residual + norm / previous * direction(inner, inner);
        const fl::array<double> image = five_point(direction());
        const fl::array<double> length = norm / fl::sum(direction(inner, inner) * image);
        correction += length * direction(inner, inner);
        residual -= length * image;
        previous = std::exchange(norm, fl::item(fl::sum(residual * residual)));
    }
    if (!std::isfinite(norm) || norm > goal)
        throw std::runtime_error("the iteration did not converge");
    u(inner, inner) += correction;
    return steps;
}

} // namespace

/// Solves -Δu = f on Fortran's `u(nx, ny)`, whose border is given and whose inside is the first guess, until
/// the residual has shrunk by `tolerance`. Returns the count of steps, or -1 with `u` unchanged.
extern "C" int solve_poisson(double* u, const double* f, int nx, int ny, double h, double tolerance) {
    try {
        const fl::dims shape = {nx, ny};
        const std::size_t count = std::size_t{1} * nx * ny;
        return solve(fl::borrow_mutable(std::span(u, count), shape, fl::column_major(shape)),
                     fl::borrow(std::span(f, count), shape, fl::column_major(shape)), h, tolerance);
    } catch (const std::exception& failure) { // it must not unwind through Fortran
        std::cerr << "solve_poisson: " << failure.what() << '\n';
        return -1;
    }
}
