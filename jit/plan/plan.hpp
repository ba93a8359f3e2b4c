// What compiling a statement gives: source, and the launches that run it.
#pragma once

#include "calls/fourier_job.hpp"
#include "ir/signature.hpp"
#include "kernel/blas.hpp"
#include "kernel/traffic.hpp"
#include "loops/function.hpp"
#include "opencl/program_source.hpp"
#include "resident/stage.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fusel::detail {

/// Of sizes in bytes. A plan may be made for arrays far larger than any memory.
constexpr std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

struct launch {
    std::size_t program = 0; ///< in plan::programs
    std::size_t kernel = 0;  ///< in that program
    std::vector<kernel_argument> arguments{};
    std::size_t groups = 1;
    std::size_t group_size = 1;
    std::string summary{};
    std::vector<buffer_traffic> traffic{};
    double microseconds = 0; ///< as the cost model expects; 0 if it has no opinion
    std::string rejected{};  ///< the next best plan
    /// If set, the BLAS does the kernel's work in its place.
    std::optional<gemm_call> gemm{};
    /// If set, there is no kernel. The arguments are the input and the result.
    std::optional<fourier_job> fourier{};
    /// If set, a resident kernel may run it among others.
    std::shared_ptr<const stage> staged{};
    /// It is no launch of its own: the last group of the one before runs it.
    bool is_tail = false;

    [[nodiscard]] std::int64_t bytes_read() const { return total(&buffer_traffic::read); }
    [[nodiscard]] std::int64_t bytes_written() const { return total(&buffer_traffic::written); }
    [[nodiscard]] std::int64_t total(std::int64_t buffer_traffic::*direction) const {
        std::int64_t bytes = 0;
        for (const buffer_traffic& t : traffic)
            bytes = saturating_sum(bytes, t.*direction);
        return bytes;
    }
};

/// A value that waits in memory between launches.
struct intermediate {
    dtype type;
    dims shape;
    std::string why;
    std::int64_t temporary = -1; ///< in plan::temporaries

    [[nodiscard]] std::int64_t bytes() const { return element_count(shape) * size_of(type); }
};

/// Memory that a run takes. Intermediates whose lives do not overlap share one.
struct temporary {
    std::int64_t bytes;
};

/// After the launches, a buffer of the statement takes the memory of a temporary that holds its new contents.
struct adoption {
    std::int64_t buffer;
    std::int64_t temporary;
};

/// Launches that run again and again, as the steps of a loop.
struct repetition {
    std::size_t first = 0; ///< in plan::launches
    std::size_t end = 0;
    /// A scalar or a number. The step rises from 0, by `stride`, while it is less.
    std::optional<kernel_argument> count{};
    std::int64_t stride = 1;
    std::int64_t step_slot = 0;        ///< the scalar that holds the step, past the statement's own
    std::vector<adoption> exchanges{}; ///< of temporaries, after each step
    /// A temporary in which each step leaves whether the loop was still going. Later steps change nothing.
    std::optional<std::int64_t> flag{};
};

struct plan {
    std::size_t signature_hash = 0;
    /// The first has the generated kernels, if any. Each of the others is a sort's.
    std::vector<program_source> programs{1};
    std::vector<launch> launches;
    std::vector<intermediate> intermediates;
    std::vector<temporary> temporaries;
    std::vector<adoption> adoptions;
    std::vector<repetition> repetitions; ///< in order, each before those within it
    bool checks_indices = false;

    [[nodiscard]] std::size_t launch_count() const {
        return std::ranges::count(launches, false, &launch::is_tail);
    }
};

/// A pure function: it needs no device.
plan compile(const signature& key, const device_profile& profile);

/// The estimate of each launch, in microseconds, if all that can be fused is. That takes far less time than
/// `compile`. None if a kernel would be too large.
std::optional<std::vector<double>> sketch(const signature& key, const device_profile& profile);

/// The plan as a comment, followed by the source of its programs.
std::string to_string(const plan& p);

} // namespace fusel::detail
