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

struct operands {
    std::span<pooled_buffer* const> buffers;
    std::span<const std::uint64_t> scalars{}; ///< the bits of each
    std::span<const std::int64_t> shifts{};   ///< how many elements each moving buffer lies past its plan
    const device_buffer* fault = nullptr;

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
};

} // namespace fusel::detail
