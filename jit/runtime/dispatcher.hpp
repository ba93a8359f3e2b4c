// Puts launches on a device's queue, one at a time.
#pragma once

#include "calls/fourier.hpp"
#include "runtime/executable.hpp"

#include <mutex>

namespace fusel::detail {

class dispatcher {
public:
    dispatcher(const cl::Context& context, ordered_queue& queue, buffer_pool& pool)
        : context_(context), queue_(queue), pool_(pool) {}
    dispatcher(const dispatcher&) = delete;
    dispatcher& operator=(const dispatcher&) = delete;
    ~dispatcher();

    /// Does whatever can fail in a launch, short of the driver itself.
    void prepare(const launch& step);
    void enqueue(const executable& ready, const launch& step, const operands& with);
    /// `summary` is called only for a trace.
    void enqueue(built_kernel& kernel, std::span<const argument_value> arguments, std::size_t groups,
                 std::size_t group_size, const std::function<std::string()>& summary);

private:
    std::shared_ptr<fourier_plan> transform_for(const fourier_job& job);

    const cl::Context& context_;
    ordered_queue& queue_;
    buffer_pool& pool_;
    once_cache<fourier_job, fourier_plan, boost::hash<fourier_job>> transforms_{32};
    std::once_flag has_count_;
    pooled_buffer count_; ///< for launches with tails

    std::mutex mutex_; ///< for the kernels' arguments and everything below
    std::int64_t launches_ = 0;
    cl::Event milestone_;
    bool used_blas_ = false;
};

} // namespace fusel::detail
