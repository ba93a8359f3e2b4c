// Fourier transforms in VkFFT.
#pragma once

#include "runtime/once_cache.hpp"
#include "runtime/pool.hpp"

#include <fusel/detail/dtype.hpp>

#include <boost/container_hash/hash.hpp>

#include <tuple>

namespace fusel::detail {

/// A transform along the middle axis of a packed complex array, without scaling.
struct fourier_job {
    dtype type;
    std::int64_t before;
    std::int64_t length; ///< at least 2
    std::int64_t after;
    bool inverse;
    bool in_place; ///< an inverse must be

    friend bool operator==(const fourier_job&, const fourier_job&) = default;
    friend std::size_t hash_value(const fourier_job& job) {
        return boost::hash_value(std::tuple(job.before, job.length, job.after));
    }
};

/// Throws an error in the name of `caller` if Fusel was built without VkFFT.
void require_fourier(const char* caller);

/// The plans of one device. They hold programs and tables, and borrow their scratch memory for each run.
class fourier_plans {
public:
    void run(const fourier_job& job, const cl::Buffer& input, const cl::Buffer& elements,
             ordered_queue& queue, buffer_pool& pool);

private:
    class plan;
    once_cache<fourier_job, plan, boost::hash<fourier_job>> plans_{32};
};

} // namespace fusel::detail
