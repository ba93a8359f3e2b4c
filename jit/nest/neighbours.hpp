// Indices that differ only by small constants, such as the taps of a filter or the parts of a complex number.
// They share one parameter, and their elements can move in one vector.
#pragma once

#include "kernel/kernel.hpp"

#include <map>
#include <set>
#include <span>

namespace fusel::detail::nest {

/// In the place of a buffer, for an index that is no address.
inline constexpr std::int64_t no_buffer = -1;

class neighbours {
public:
    /// Among `stores` and all that `roots` need. Offsets further apart than `gap` are not neighbours.
    neighbours(const kernel& k, const value_list& roots, std::span<const store> stores, std::int64_t gap);

    /// The lowest offset that `at` is connected to.
    [[nodiscard]] std::int64_t anchor_of(std::int64_t buffer, const affine& at) const;
    /// Whether the kernel loads the element at `at`, for the same values of its atoms.
    [[nodiscard]] bool loads(std::int64_t buffer, const affine& at) const;

private:
    struct family {
        std::set<std::int64_t> all;
        std::set<std::int64_t> loaded;
    };
    static std::vector<std::int64_t> key_of(std::int64_t buffer, const affine& at);

    std::int64_t gap_;
    std::map<std::vector<std::int64_t>, family> families_; ///< by buffer and terms
};

} // namespace fusel::detail::nest
