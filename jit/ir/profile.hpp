// Everything the planner may know about a device. With it, compiling is a pure function.
#pragma once

#include <cstdint>

namespace fusel::detail {

/// A CPU wants a few work-items for each core, to even out the load.
inline constexpr int items_per_core = 4;

struct device_profile {
    /// Threads of a work-group cooperate through local memory. Otherwise each work-item loops over a large
    /// tile.
    bool gpu = false;
    int compute_units = 1;
    /// Threads that keep the whole device busy.
    std::int64_t busy_threads = 1;
    /// Elements of work that outweigh a launch. A smaller kernel is neither split nor specialised.
    std::int64_t large_work = 1 << 15;
    /// The fewest elements worth giving to one CPU work-item.
    std::int64_t grain = 1 << 14;
    /// The last-level cache.
    std::int64_t cache_bytes = 32 << 20;
    std::int64_t memory_bytes = std::int64_t{4} << 30;
    /// A product with at least this many rows, columns and terms goes to the BLAS. 0 if none does.
    std::int64_t blas_side = 0;
    /// The size of a CPU's vector registers.
    int vector_bytes = 32;
    /// The threads of a GPU that run in step. Only speed depends on it.
    int warp = 32;
    int max_group = 256;
    int local_bytes = 32 << 10;
    int argument_bytes = 1024;
    bool has_fma = true;
    bool has_double = true;
    bool has_long_atomics = true;
    /// A work-item may hold hundreds of kilobytes of private arrays, as on a CPU.
    bool has_deep_stacks = true;
    /// Otherwise its arithmetic may take a subnormal float for zero.
    bool keeps_subnormals = true;
    /// A build option makes float division and sqrt round correctly.
    bool rounds_division = true;
    /// A work-group that has started keeps running while others wait for it. OpenCL does not promise this,
    /// but NVIDIA does, and so do the threads of an operating system.
    bool groups_progress = false;
    /// The driver takes the inline PTX of Volta and later: floating atomic adds, shuffles, and loads that
    /// bypass a cache.
    bool has_ptx = false;
    /// That PTX has Hopper's instructions for products of matrices of double.
    bool matrix_cores = false;
    /// Scans use shuffles. Without PTX those go through local memory, which serves only to test them.
    bool shuffles = false;
    /// The driver is PoCL, some of whose vector functions need working around.
    bool pocl = false;
    /// The driver is Intel's for CPUs, whose vectoriser needs holding back.
    bool intel_cpu = false;
    /// The compiler takes a NaN or an infinity times a zero that it knows of for zero, as Rusticl's does.
    bool folds_zeros = false;

    /// OpenCL counts them as if each were a pointer.
    [[nodiscard]] int most_arguments() const { return argument_bytes / 8; }
};

/// Sets the fields that choose schedules, and keeps those that state the driver's limits.
device_profile tuned_for(device_profile limits, bool gpu, int compute_units);

/// The profile with thresholds so low that arrays of a few hundred elements meet every schedule. For tests.
device_profile miniature(device_profile profile);

/// The profile of the default device; replacing it forgets every cached plan. For tests.
device_profile current_profile();
void use_profile(const device_profile& profile);

} // namespace fusel::detail
