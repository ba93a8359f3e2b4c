// Where the arrays of a statement come from. A plan needs only their shapes, so they get memory and elements
// only when something has to run.
#pragma once

#include "object.hpp"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace fusel::detail::tool {

/// The text cannot be evaluated on shapes alone.
struct needs_data : mistake {
    using mistake::mistake;
};

class array_source {
public:
    /// Of shapes only; it never touches a device.
    array_source() = default;
    /// Of arrays on the current device, whose generated integers lie in [0, integer_bound).
    explicit array_source(std::int64_t integer_bound) : integer_bound_(integer_bound) {}

    /// Random elements, the same in every run.
    region generated(dtype type, const dims& shape);
    /// For a shape, the header is enough.
    [[nodiscard]] region loaded(const std::filesystem::path& npy_file) const;
    [[nodiscard]] region stored(const term& value) const;

    /// An array or a number. A nested list of numbers becomes an array, of `listed_type` if that is given.
    [[nodiscard]] term operand(const object& o, std::optional<dtype> listed_type = {}) const;
    /// The same, but not a number.
    [[nodiscard]] term array(const object& o, std::optional<dtype> listed_type = {}) const;

    /// Call before an operation that runs at once, as counting a mask does.
    void require_data(std::string_view where) const;

private:
    [[nodiscard]] bool has_data() const { return integer_bound_.has_value(); }
    [[nodiscard]] region listed(const object& list, std::optional<dtype> type) const;

    std::optional<std::int64_t> integer_bound_;
    std::uint64_t next_seed_ = 0;
};

/// Refuses what C++ refuses without a cast: floating to integer, or a number to bool.
void require_assignable(const term& value, dtype type, std::string_view where);

} // namespace fusel::detail::tool
