// From source to kernels, through the caches in memory and on disk.
#pragma once

#include "driver/disk_cache.hpp"
#include "driver/once_cache.hpp"
#include "driver/opencl.hpp"
#include "opencl/program_source.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace fusel::detail {

/// A kernel holds its arguments, so it may be used only under the queue's lock.
struct built_kernel {
    cl::Kernel handle;
    std::size_t largest_group;
    std::string name; ///< with that of its file under FUSEL_DUMP
    std::string formula;
    /// What identifies each argument that it holds: a number's bits, or a buffer's serial number.
    std::vector<std::uint64_t> arguments{};
};

struct program {
    std::vector<built_kernel> kernels;
};

/// Under FUSEL_DUMP.
std::string file_name_of(const program_source& p);

class program_cache {
public:
    program_cache(cl::Context context, cl::Device device);

    /// Calls `if_new` before it loads or builds one that this process does not hold.
    std::shared_ptr<program> get(const program_source& p, const std::function<void()>& if_new);
    [[nodiscard]] bool holds(const program_source& p) { return in_memory_.find(p.text) != nullptr; }
    /// How many threads a pending program may set to build.
    [[nodiscard]] std::size_t build_threads() const { return build_threads_; }

private:
    [[nodiscard]] std::shared_ptr<program> load_or_build(const program_source& p) const;
    [[nodiscard]] std::shared_ptr<program> load(const program_source& p, const std::string& binary,
                                                const std::string& options) const;
    [[nodiscard]] std::shared_ptr<program> kernels_of(const cl::Program& built, const program_source& p,
                                                      cl_int& status) const;
    [[nodiscard]] cl::Program build(const program_source& p, const std::string& options) const;
    [[nodiscard]] std::optional<cl::Program> build_without_header(const program_source& p,
                                                                  const std::string& options) const;

    cl::Context context_;
    cl::Device device_;
    std::string driver_; ///< everything about the device that a binary depends on
    bool is_pocl_;
    bool repeats_lone_items_;
    bool has_double_;
    std::size_t build_threads_;
    disk_cache disk_;
    once_cache<std::string, program> in_memory_{1024};
};

} // namespace fusel::detail
