#pragma once

#include <fusel/device.hpp>
#include <fusel/expr.hpp>

#include <optional>

namespace fusel::detail::calculus {

/// Has statements that read no array, such as fills, run beside an array of `owner`. An empty array, or one
/// that is only rehearsed with, has none.
class owner_scope {
public:
    explicit owner_scope(const std::shared_ptr<engine>& owner) {
        if (owner != nullptr)
            scope_.emplace(access::make<device>(owner));
    }

private:
    std::optional<device_scope> scope_;
};

} // namespace fusel::detail::calculus
