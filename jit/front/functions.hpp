// What the readers of functions.def need: the builders that it names, and the kinds of their results.
#pragma once

#include <fusel/detail/number_list.hpp>
#include <fusel/fusel.hpp>

#include <vector>

namespace fusel::detail {

template <class T>
concept lists_numbers = one_of<T, number_list<double>, number_list<std::int64_t>>;

template <class Result>
concept gives_views = one_of<Result, axis_map, std::vector<axis_map>>;

template <class Result>
concept gives_one = one_of<Result, term, axis_map>;

} // namespace fusel::detail
