// Puts launches on a device's queue, one at a time.
#pragma once

#include "calls/fourier.hpp"
#include "runtime/executable.hpp"

#include <mutex>
#include <set>
#include <tuple>

namespace fusel::detail {

class dispatcher {
public:
    dispatcher(const cl::Context& context, ordered_queue& queue, buffer_pool& pool,
               const device_profile& profile)
        : context_(context), queue_(queue), pool_(pool), profile_(profile) {}
    dispatcher(const dispatcher&) = delete;
    dispatcher& operator=(const dispatcher&) = delete;
    ~dispatcher();

    /// Does whatever can fail in a launch, short of the driver itself.
    void prepare(const launch& step);
    void enqueue(const executable& ready, const launch& step, const operands& with);
    /// `summary` is called only for a trace.
    void enqueue(built_kernel& kernel, std::span<const argument_value> arguments, std::size_t groups,
                 std::size_t group_size, const std::function<std::string()>& summary);
    /// A driver need not start on its queue before it is told to. That costs about as much as a short launch,
    /// so it follows only the others.
    void start();

private:
    /// Returns false if the launch's own kernel has to run.
    bool enqueue_in_library(const launch& step, const operands& with);
    std::shared_ptr<fourier_plan> transform_for(const fourier_job& job);

    const cl::Context& context_;
    ordered_queue& queue_;
    buffer_pool& pool_;
    const device_profile& profile_;
    once_cache<fourier_job, fourier_plan, boost::hash<fourier_job>> transforms_{32};
    std::once_flag has_count_;
    pooled_buffer count_; ///< for launches with tails

    std::mutex mutex_; ///< for the kernels' arguments and everything below
    std::int64_t launches_ = 0;
    cl::Event milestone_;
    bool used_blas_ = false;
    /// The types and sizes of products. One that has gone to Fusel's kernel stays there, and keeps its bits.
    std::set<std::tuple<dtype, std::int64_t, std::int64_t, std::int64_t>> refused_by_blas_;
};

} // namespace fusel::detail
