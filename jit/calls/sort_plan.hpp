// The kernels and launches of a sort. No composition of the primitives is fast at it, so they are written by
// hand. Their source depends on the element type and the device alone, so all statements share its build.
#pragma once

#include "ir/profile.hpp"
#include "kernel/traffic.hpp"
#include "loops/function.hpp"
#include "opencl/program_source.hpp"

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

/// Its buffers are numbered as the input, the result, and then the temporaries.
class sort_plan {
public:
    struct scratch {
        dtype type;
        dims shape;
        std::string_view why;
    };
    struct step {
        std::size_t kernel;
        std::int64_t groups;
        std::int64_t group_size;
        std::vector<kernel_argument> arguments;
        std::string summary;
        std::vector<buffer_traffic> traffic{};
    };
    using argument_list = std::initializer_list<kernel_argument>;

    /// Begins the source with the types `element` (its bits), `key` and `outcome`, the functions `key_of` and
    /// `element_of`, and the constants INDEXED and FLOATING.
    explicit sort_plan(const sort_job& job);

    /// A program is cached by its source, so all of its `kernels` are listed, whether or not they run.
    void add_source(std::string_view text, std::initializer_list<std::string_view> kernels = {});
    kernel_argument add_temporary(dtype type, const dims& shape, std::string_view why);
    void add_launch(std::string_view kernel, std::int64_t groups, std::int64_t group_size,
                    argument_list arguments, std::string summary);
    /// Notes the buffers that the last launch reads and writes whole. One may be named twice.
    void add_traffic(argument_list read, argument_list written);

    static kernel_argument as_int(std::int64_t value) { return {kernel_argument::source::number, 4, value}; }
    static kernel_argument as_long(std::int64_t value) { return {kernel_argument::source::number, 8, value}; }

    program_source source;
    std::vector<scratch> temporaries;
    std::vector<step> steps;

private:
    std::string formula_;
    std::vector<std::int64_t> bytes_; ///< of each buffer
};

sort_plan plan_sort(const sort_job& job, const device_profile& profile);

sort_plan cpu_sort_plan(const sort_job& job, const device_profile& profile);
sort_plan gpu_sort_plan(const sort_job& job, const device_profile& profile);

} // namespace fusel::detail
