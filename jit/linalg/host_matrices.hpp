// A batch of matrices on the host, as LAPACK takes them: by columns, and in double precision as in NumPy.
// The device transposes and converts them.
#pragma once

#include "ir/node.hpp"

#include <fusel/device.hpp>

#include <complex>
#include <vector>

namespace fusel::detail::algebra {

/// An operand has only a shape, as in a statement that is planned and not run.
class lacks_elements : public error {
public:
    using error::error;
};

class host_matrices {
public:
    /// Waits for `matrices`, which are floating or complex, and copies them.
    host_matrices(const term& matrices, const char* caller);

    /// Zeros, with the batch and the device of these.
    [[nodiscard]] host_matrices alike(int rows, int columns) const;
    [[nodiscard]] host_matrices alike_but_real(int rows, int columns) const;
    /// The top left corners, or these with zeros around them.
    [[nodiscard]] host_matrices resized(int rows, int columns) const;
    void keep_triangle(bool upper);

    [[nodiscard]] int rows() const { return rows_; }
    [[nodiscard]] int columns() const { return columns_; }
    /// The distance between columns, which for LAPACK is never 0.
    [[nodiscard]] int pitch() const { return rows_ > 0 ? rows_ : 1; }
    [[nodiscard]] const dims& batch() const { return batch_; }
    [[nodiscard]] std::int64_t count() const { return element_count(batch_); }
    [[nodiscard]] bool is_complex() const { return parts_ == 2; }
    [[nodiscard]] bool is_finite(std::int64_t matrix) const;

    [[nodiscard]] double* data(std::int64_t matrix) { return values_.data() + place(matrix, 0, 0); }
    [[nodiscard]] std::complex<double> get(std::int64_t matrix, int row, int column) const;
    void set(std::int64_t matrix, int row, int column, std::complex<double> value);

    /// A new array on the device, in the precision that the operand had.
    [[nodiscard]] term uploaded() const;
    /// The same, with `last` in place of the matrices' two axes.
    [[nodiscard]] term uploaded(const dims& last) const;
    [[nodiscard]] const device& home() const { return home_; }

private:
    host_matrices(const device& home, dtype type, const dims& batch, std::int64_t rows, std::int64_t columns,
                  const char* caller);

    [[nodiscard]] std::int64_t place(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
        return ((matrix * columns_ + column) * rows_ + row) * parts_;
    }

    device home_;
    dtype type_;
    dims batch_;
    int rows_;
    int columns_;
    int parts_;
    const char* caller_;
    std::vector<double> values_;
};

} // namespace fusel::detail::algebra
