#pragma once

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

} // namespace fusel::detail
