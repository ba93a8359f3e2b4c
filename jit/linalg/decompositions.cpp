// The calls of LAPACK. They are the routines that NumPy calls, so signs and orders are its too.
#include "linalg/decompositions.hpp"

#include "linalg/host_matrices.hpp"
#include "linalg/lapack.hpp"
#include "linalg/matrices.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace fusel::detail::algebra {
namespace {

std::string routine_for(const host_matrices& a, const std::string& name) {
    return (a.is_complex() ? 'z' : 'd') + name;
}

/// The scratch memory of a routine. A size of -1 asks it for the size that it wants, in the first element.
struct workspace {
    std::vector<double> numbers{0, 0}; ///< real or complex
    std::vector<double> reals{0};
    std::vector<int> integers{0};
    int size = -1;
    int real_size = -1;
    int integer_size = -1;
};

/// Runs a `routine` for each matrix, after it has been asked for the sizes of its workspace. There is nothing
/// to do if `a` has no rows.
void for_each_matrix(const host_matrices& a, const char* caller, workspace w,
                     const std::function<int(std::int64_t, workspace&)>& routine) {
    if (a.count() == 0 || a.rows() == 0)
        return;
    routine(0, w);
    w.size = std::max(1, static_cast<int>(w.numbers[0]));
    w.real_size = std::max(1, static_cast<int>(w.reals[0]));
    w.integer_size = std::max(1, w.integers[0]);
    w.numbers.resize(2 * static_cast<std::size_t>(w.size));
    w.reals.resize(std::max<std::size_t>(w.reals.size(), w.real_size));
    w.integers.resize(std::max<std::size_t>(w.integers.size(), w.integer_size));
    for (std::int64_t i = 0; i < a.count(); ++i)
        if (routine(i, w) != 0)
            fail<linalg_error>("{}: the decomposition of matrix {} does not converge", caller, i);
}

/// On a NaN, some routines that iterate would end the process.
void require_finite(const host_matrices& a, const char* caller) {
    for (std::int64_t i = 0; i < a.count(); ++i)
        if (!a.is_finite(i))
            fail<linalg_error>("{}: matrix {} holds a NaN or an infinity", caller, i);
}

host_matrices identities_beside(const host_matrices& a, int rows, int columns) {
    host_matrices ones = a.alike(rows, columns);
    for (std::int64_t i = 0; i < a.count(); ++i)
        for (int k = 0; k < std::min(rows, columns); ++k)
            ones.set(i, k, k, 1);
    return ones;
}

/// Overwrites matrix `i` with its LU factors, and returns whether it is regular.
bool factorise(host_matrices& a, std::int64_t i, int* exchanges, const char* caller) {
    const int n = a.rows();
    return call_lapack(routine_for(a, "getrf"), caller, n, n, a.data(i), n, exchanges) == 0;
}

/// The place in a batch of shape `from` that broadcasts to `place` in `to`.
std::int64_t broadcast_source(std::int64_t place, const dims& from, const dims& to) {
    std::int64_t source = 0;
    for (std::int64_t axis = -1, stride = 1; axis >= -std::ssize(from); stride *= from[axis--]) {
        source += place % to[axis] % from[axis] * stride;
        place /= to[axis];
    }
    return source;
}

} // namespace

std::vector<term> eigh_on_host(const term& a, triangle read, bool with_vectors, const char* caller) {
    host_matrices m(a, caller);
    m.keep_triangle(read == triangle::upper);
    require_finite(m, caller);
    const int n = m.rows();
    const char job = with_vectors ? 'V' : 'N';
    const char half = read == triangle::upper ? 'U' : 'L';
    host_matrices values = m.alike_but_real(n, 1);
    for_each_matrix(m, caller, {}, [&](std::int64_t i, workspace& w) {
        return m.is_complex() ? call_lapack("zheevd", caller, job, half, n, m.data(i), n, values.data(i),
                                            w.numbers.data(), w.size, w.reals.data(), w.real_size,
                                            w.integers.data(), w.integer_size)
                              : call_lapack("dsyevd", caller, job, half, n, m.data(i), n, values.data(i),
                                            w.numbers.data(), w.size, w.integers.data(), w.integer_size);
    });
    return {values.uploaded(n), with_vectors ? m.uploaded() : term()};
}

std::vector<term> svd_on_host(const term& a, char job, const char* caller) {
    host_matrices m(a, caller);
    require_finite(m, caller);
    const int rows = m.rows();
    const int columns = m.columns();
    const int least = std::min(rows, columns);
    const auto kept = [&](int all) { return job == 'A' ? all : job == 'S' ? least : 0; };
    host_matrices u = identities_beside(m, rows, kept(rows));
    host_matrices values = m.alike_but_real(least, 1);
    host_matrices vh = identities_beside(m, kept(columns), columns);

    workspace sized; // gesdd does not tell these two
    const std::size_t k = least;
    sized.integers.resize(8 * k + 1);
    if (m.is_complex())
        sized.reals.resize(1 +
                           k * (job == 'N' ? 7 : 5 * k + 2 * static_cast<std::size_t>(rows + columns) + 7));
    const auto decompose = [&](std::int64_t i, workspace& w, auto... reals) {
        return call_lapack(routine_for(m, "gesdd"), caller, job, rows, columns, m.data(i), rows,
                           values.data(i), u.data(i), rows, vh.data(i), vh.pitch(), w.numbers.data(), w.size,
                           reals..., w.integers.data());
    };
    for_each_matrix(values, caller, std::move(sized), [&](std::int64_t i, workspace& w) {
        return m.is_complex() ? decompose(i, w, w.reals.data()) : decompose(i, w);
    });
    return {u.uploaded(), values.uploaded(least), vh.uploaded()};
}

term solve_on_host(const term& a, const term& b, const char* caller) {
    host_matrices factors(a, caller);
    const device_scope scope(factors.home()); // where a `b` that reads no array is computed
    host_matrices x(b, caller);
    const int n = factors.rows();
    std::vector<int> exchanges(factors.count() * n);
    for (std::int64_t i = 0; i < factors.count(); ++i)
        if (!factorise(factors, i, &exchanges[i * n], caller))
            fail<linalg_error>("{}: matrix {} is singular", caller, i);
    for (std::int64_t i = 0; i < x.count(); ++i) {
        const std::int64_t own = broadcast_source(i, factors.batch(), x.batch());
        call_lapack(routine_for(x, "getrs"), caller, 'N', n, x.columns(), factors.data(own), n,
                    &exchanges[own * n], x.data(i), n);
    }
    return x.uploaded();
}

term cholesky_on_host(const term& a, bool upper) {
    const char* caller = "cholesky";
    host_matrices m(a, caller);
    m.keep_triangle(upper);
    const int n = m.rows();
    for (std::int64_t i = 0; i < m.count(); ++i)
        if (call_lapack(routine_for(m, "potrf"), caller, upper ? 'U' : 'L', n, m.data(i), n) != 0 ||
            std::isnan(m.get(i, n - 1, n - 1).real())) // which OpenBLAS lets pass
            fail<linalg_error>("cholesky: matrix {} is not positive definite", i);
    return m.uploaded();
}

determinants determinants_on_host(const term& a, const char* caller) {
    host_matrices m(a, caller);
    host_matrices values = m.alike(1, 1);
    host_matrices signs = m.alike(1, 1);
    host_matrices logarithms = m.alike_but_real(1, 1);
    std::vector<int> exchanges(m.rows());
    for (std::int64_t i = 0; i < m.count(); ++i) {
        const bool regular = factorise(m, i, exchanges.data(), caller);
        std::complex<double> sign = regular ? 1 : 0;
        double logarithm = regular ? 0 : -HUGE_VAL;
        for (int k = 0; regular && k < m.rows(); ++k) {
            const std::complex<double> pivot = m.get(i, k, k);
            sign *= (exchanges[k] == k + 1 ? pivot : -pivot) / std::abs(pivot);
            logarithm += std::log(std::abs(pivot));
        }
        values.set(i, 0, 0, sign * std::exp(logarithm));
        signs.set(i, 0, 0, sign);
        logarithms.set(i, 0, 0, logarithm);
    }
    return {values.uploaded({}), signs.uploaded({}), logarithms.uploaded({})};
}

std::vector<term> qr_on_host(const term& a, qr_mode mode) {
    const char* caller = "qr";
    host_matrices m(a, caller);
    const int rows = m.rows();
    const int least = std::min(rows, m.columns());
    const int inner = mode == qr_mode::complete ? rows : least;
    host_matrices reflectors = m.alike(std::max(least, 1), 1);
    for_each_matrix(m, caller, {}, [&](std::int64_t i, workspace& w) {
        return call_lapack(routine_for(m, "geqrf"), caller, rows, m.columns(), m.data(i), rows,
                           reflectors.data(i), w.numbers.data(), w.size);
    });
    host_matrices q = m.resized(rows, inner);
    for_each_matrix(q, caller, {}, [&](std::int64_t i, workspace& w) {
        return call_lapack(q.is_complex() ? "zungqr" : "dorgqr", caller, rows, inner, least, q.data(i), rows,
                           reflectors.data(i), w.numbers.data(), w.size);
    });
    host_matrices r = m.resized(inner, m.columns());
    r.keep_triangle(true);
    return {q.uploaded(), r.uploaded()};
}

std::vector<term> lstsq_on_host(const term& a, const term& b, std::optional<double> rcond, int& rank) {
    const char* caller = "lstsq";
    const bool is_vector = b.shape().size() == 1;
    host_matrices m(a, caller);
    const device_scope scope(m.home());
    const int rows = m.rows();
    const int columns = m.columns();
    const host_matrices given(is_vector ? reshape(b, {rows, 1}) : b, caller);
    require_finite(m, caller);
    if (!given.is_finite(0))
        fail<linalg_error>("lstsq: the right side holds a NaN or an infinity");
    const int sides = given.columns();
    host_matrices x = given.resized(std::max(rows, columns), std::max(sides, 1)); // LAPACK needs a side
    host_matrices values = m.alike_but_real(std::min(rows, columns), 1);
    const double cutoff = rcond.value_or(0x1p-52 * std::max(rows, columns));
    const auto fit = [&](workspace& w, auto... reals) {
        return call_lapack(routine_for(m, "gelsd"), caller, rows, columns, x.columns(), m.data(0), rows,
                           x.data(0), x.rows(), values.data(0), cutoff, &rank, w.numbers.data(), w.size,
                           reals..., w.integers.data());
    };
    for_each_matrix(values, caller, {}, [&](std::int64_t, workspace& w) {
        return m.is_complex() ? fit(w, w.reals.data()) : fit(w);
    });

    host_matrices residuals = m.alike_but_real(rank == columns && rows > columns ? sides : 0, 1);
    for (int side = 0; side < residuals.rows(); ++side)
        for (int row = columns; row < rows; ++row)
            residuals.data(0)[side] += std::norm(x.get(0, row, side));
    return {x.resized(columns, sides).uploaded(is_vector ? dims(columns) : dims{columns, sides}),
            residuals.uploaded(residuals.rows()), upload(dtype::i32, {}, &rank, 1),
            values.uploaded(values.rows())};
}

} // namespace fusel::detail::algebra
