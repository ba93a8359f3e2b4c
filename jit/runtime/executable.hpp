// A plan whose programs are built, and what one run of it is given.
#pragma once

#include "driver/pool.hpp"
#include "driver/programs.hpp"
#include "plan/plan.hpp"

#include <span>

namespace fusel::detail {

struct executable {
    plan steps;
    std::vector<std::shared_ptr<program>> built{}; ///< null for a program with no kernels

    [[nodiscard]] built_kernel& kernel_of(const launch& step) const {
        return built[step.program]->kernels[step.kernel];
    }
};

/// What a kernel is given for one parameter. As it comes, it is a null buffer.
struct argument_value {
    argument_value() = default;
    argument_value(std::uint64_t bits, int size) : identity(bits), bytes(size) {}
    explicit argument_value(const device_buffer& held) : identity(held.serial), buffer(held.handle()) {}

    std::uint64_t identity = 0; ///< a number's bits, or a buffer's serial number
    cl_mem buffer = nullptr;
    int bytes = sizeof(cl_mem);
};

/// For a trace.
inline std::string with_origin(const std::string& summary, std::string_view origin) {
    return origin.empty() ? summary : summary + " (" + std::string(origin) + ")";
}

struct operands {
    std::span<pooled_buffer* const> buffers;
    std::span<const std::uint64_t> scalars{}; ///< the bits of each
    std::span<const std::int64_t> shifts{};   ///< how many elements each moving buffer lies past its plan
    const device_buffer* fault = nullptr;
    std::string_view origin{}; ///< the source lines of its statements, if they are shown

    /// Null for a number or a scalar.
    [[nodiscard]] const device_buffer* buffer_of(const kernel_argument& argument) const {
        return argument.from == kernel_argument::source::buffer  ? &buffers[argument.value]->get()
               : argument.from == kernel_argument::source::fault ? fault
                                                                 : nullptr;
    }
    /// Of a number or a scalar.
    [[nodiscard]] std::uint64_t bits_of(const kernel_argument& argument) const {
        return argument.from == kernel_argument::source::scalar
                   ? scalars[argument.value]
                   : argument.value + (argument.moves_with ? shifts[*argument.moves_with] : 0);
    }
    [[nodiscard]] argument_value value_of(const kernel_argument& argument) const {
        const device_buffer* buffer = buffer_of(argument);
        return buffer != nullptr ? argument_value(*buffer)
                                 : argument_value(bits_of(argument), argument.bytes);
    }
};

} // namespace fusel::detail
