// A kernel's parameter list, which grows as the body asks for things.
#pragma once

#include "kernel/kernel.hpp"
#include "loops/function.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::nest {

using loops::val;
using loops::vals;
using parameter_key = std::vector<std::int64_t>;

class parameter_list {
public:
    explicit parameter_list(const kernel& k);

    /// int, unless some index of the kernel needs long.
    [[nodiscard]] dtype index_type() const { return index_type_; }

    [[nodiscard]] bool is_written(std::int64_t buffer) const;
    val buffer(std::int64_t number, dtype type);
    val scalar_at(std::int64_t slot, dtype type);
    val fault();

    /// A number of the plan. Two requests share a parameter only if their `key`s are equal too: sharing by
    /// value alone would give a new source whenever two sizes happened to agree.
    val number(std::string_view stem, std::int64_t value, const parameter_key& key = {});
    val number(std::string_view stem, std::int64_t value, const parameter_key& key, dtype type);
    /// A place in `buffer`, which follows that if it moves.
    val place(std::string_view stem, std::int64_t value, std::int64_t buffer, std::int64_t key = 0);

    /// Buffers, scalars, then numbers.
    [[nodiscard]] std::vector<loops::parameter> sorted() const;

private:
    val add(std::string_view stem, parameter_key key, loops::symbol named, dtype type,
            kernel_argument argument);

    dtype index_type_ = dtype::i32;
    std::vector<std::int64_t> written_;
    std::set<std::int64_t> moving_;
    std::vector<loops::parameter> parameters_;
    std::map<std::string, std::map<parameter_key, std::size_t>, std::less<>> known_; ///< by stem and key
};

} // namespace fusel::detail::nest
