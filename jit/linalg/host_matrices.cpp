#include "linalg/host_matrices.hpp"

#include "linalg/matrices.hpp"
#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <fusel/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace fusel::detail::algebra {
namespace {

bool has_elements(const term& value) {
    std::unordered_set<const node*> seen;
    for (std::vector pending{value.get()}; !pending.empty();) {
        const node& n = *pending.back();
        pending.pop_back();
        if (n.memory != nullptr && n.memory->owner == nullptr && n.memory->split == nullptr)
            return false;
        for (const term& input : n.inputs)
            if (seen.insert(input.get()).second)
                pending.push_back(input.get());
    }
    return true;
}

device home_of(const term& matrices, const char* caller) {
    if (matrices.get()->symbolic != 0)
        fail<error>("{}: this runs on the host, so it cannot be in the body of a loop; use a plain loop",
                    caller);
    if (!has_elements(matrices))
        fail<lacks_elements>("{}: this runs on the host, so it needs the elements of its operands", caller);
    return access::make<device>(engine_of(matrices));
}

} // namespace

host_matrices::host_matrices(const device& home, dtype type, const dims& batch, std::int64_t rows,
                             std::int64_t columns, const char* caller)
    : home_(home), type_(type), batch_(batch), rows_(static_cast<int>(rows)),
      columns_(static_cast<int>(columns)), parts_(detail::is_complex(type) ? 2 : 1), caller_(caller) {
    // LAPACK counts its workspace, which is up to five times as large, in 32 bits.
    constexpr std::int64_t most_elements = 400'000'000;
    if (std::max({rows, columns, element_count({rows, columns})}) > most_elements)
        fail<shape_error>("{}: a matrix of {} x {} is too large for LAPACK", caller, rows, columns);
    values_.resize(element_count({count(), rows, columns}) * parts_);
}

host_matrices::host_matrices(const term& matrices, const char* caller)
    : host_matrices(home_of(matrices, caller), matrices.type(), batch_of(matrices.shape()),
                    matrices.shape()[-2], matrices.shape()[-1], caller) {
    download(cast(transposed(matrices), widest_type(type_)), values_.data(), values_.size() / parts_, caller);
}

term host_matrices::uploaded() const {
    return uploaded({rows_, columns_});
}

term host_matrices::uploaded(const dims& last) const {
    const device_scope scope(home_);
    const term by_columns = upload(widest_type(type_), followed_by(batch_, {columns_, rows_}), values_.data(),
                                   values_.size() / parts_);
    return evaluate(reshape(cast(transposed(by_columns), type_), followed_by(batch_, last)));
}

host_matrices host_matrices::alike(int rows, int columns) const {
    return {home_, type_, batch_, rows, columns, caller_};
}

host_matrices host_matrices::alike_but_real(int rows, int columns) const {
    return {home_, real_type(type_), batch_, rows, columns, caller_};
}

host_matrices host_matrices::resized(int rows, int columns) const {
    host_matrices made = alike(rows, columns);
    for (std::int64_t matrix = 0; matrix < count(); ++matrix)
        for (int column = 0; column < std::min(columns, columns_); ++column)
            std::copy_n(values_.begin() + place(matrix, 0, column), std::min(rows, rows_) * parts_,
                        made.values_.begin() + made.place(matrix, 0, column));
    return made;
}

void host_matrices::keep_triangle(bool upper) {
    for (std::int64_t matrix = 0; matrix < count(); ++matrix)
        for (int column = 0; column < columns_; ++column)
            std::fill(values_.begin() + place(matrix, upper ? std::min(column + 1, rows_) : 0, column),
                      values_.begin() + place(matrix, upper ? rows_ : std::min(column, rows_), column), 0.0);
}

bool host_matrices::is_finite(std::int64_t matrix) const {
    return std::all_of(values_.begin() + place(matrix, 0, 0), values_.begin() + place(matrix + 1, 0, 0),
                       [](double x) { return std::isfinite(x); });
}

std::complex<double> host_matrices::get(std::int64_t matrix, int row, int column) const {
    const std::int64_t at = place(matrix, row, column);
    return {values_[at], is_complex() ? values_[at + 1] : 0};
}

void host_matrices::set(std::int64_t matrix, int row, int column, std::complex<double> value) {
    const std::array parts{value.real(), value.imag()};
    std::copy_n(parts.begin(), parts_, values_.begin() + place(matrix, row, column));
}

} // namespace fusel::detail::algebra
