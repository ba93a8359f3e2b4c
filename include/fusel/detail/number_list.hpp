#pragma once

#include <fusel/shape.hpp>

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace fusel::detail {

/// One integer, or a list of them, which may mean something else even if it has just one.
struct number_list {
    template <integer I>
    number_list(I one) : values{to_int64(one)}, is_list(false) {}
    number_list(std::initializer_list<std::int64_t> list) : values(list) {}
    template <class Range>
        requires integer<typename Range::value_type> && requires(const Range& r) { r.begin(); }
    number_list(const Range& list) {
        for (const auto each : list)
            values.push_back(to_int64(each));
    }

    std::vector<std::int64_t> values;
    bool is_list = true;
};

} // namespace fusel::detail
