// Fourier transforms in VkFFT.
#pragma once

#include "calls/fourier_job.hpp"
#include "driver/pool.hpp"
#include "ir/profile.hpp"

#include <memory>

namespace fusel::detail {

/// It holds programs and tables, and borrows its scratch memory for each run.
class fourier_plan;

/// Throws if Fusel was built without VkFFT.
std::shared_ptr<fourier_plan> plan_fourier(const fourier_job& job, const cl::CommandQueue& queue,
                                           const device_profile& profile);

void enqueue_fourier(fourier_plan& plan, const cl::Buffer& input, const cl::Buffer& result,
                     ordered_queue& queue, buffer_pool& pool);

} // namespace fusel::detail
