// What the sorts of a CPU and of a GPU share.
#pragma once

#include "plan/plan.hpp"

#include <initializer_list>
#include <string_view>

namespace fusel::detail {

/// Contiguous rows in one buffer, to be sorted into another.
struct sort_job {
    dtype type;
    bool indexed; ///< the result is the indices
    std::int64_t rows;
    std::int64_t length;
    std::int64_t offset; ///< of the first row

    static constexpr kernel_argument input{kernel_argument::source::buffer, sizeof(void*), 0};
    static constexpr kernel_argument result{kernel_argument::source::buffer, sizeof(void*), 1};

    /// An unsigned integer that is ordered as the elements are.
    [[nodiscard]] dtype key_type() const { return size_of(type) == 8 ? dtype::u64 : dtype::u32; }
};

class sort_plan {
public:
    /// Begins the source with the types `element` (its bits), `key` and `outcome`, the functions `key_of` and
    /// `element_of`, and the constants INDEXED and FLOATING.
    explicit sort_plan(const sort_job& job);

    /// A program is cached by its source, so all of its `kernels` are listed, whether or not they run.
    void add_source(std::string_view text, std::initializer_list<std::string_view> kernels = {});
    kernel_argument add_temporary(dtype type, const dims& shape, std::string_view why);
    void add_launch(std::string_view kernel, std::int64_t groups, std::int64_t group_size,
                    std::initializer_list<kernel_argument> arguments, std::string summary);
    plan finish() { return std::move(plan_); }

    static kernel_argument as_int(std::int64_t value) { return {kernel_argument::source::number, 4, value}; }
    static kernel_argument as_long(std::int64_t value) { return {kernel_argument::source::number, 8, value}; }

private:
    std::string formula_;
    plan plan_;
};

plan cpu_sort_plan(const sort_job& job, const device_profile& profile);
plan gpu_sort_plan(const sort_job& job, const device_profile& profile);

} // namespace fusel::detail
