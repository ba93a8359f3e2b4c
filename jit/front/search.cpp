#include "front/search.hpp"

#include "front/syntax.hpp"

namespace fusel::detail {

// Every value takes the same steps, so vector lanes and a GPU's threads stay together.
term count_before(const term& sorted, const term& values, bool or_equal) {
    const std::int64_t length = sorted.shape()[0];
    const dtype type = index_type(length);
    const term wanted = reshape(strong(values), element_count(values.shape()));
    if (length == 0 || wanted.shape()[0] == 0)
        return full(values.shape(), 0, type);

    const auto is_before = [&](const term& position) {
        const term found = gather(sorted, broadcast_to(position, wanted.shape(), "searchsorted"), 0, false);
        if (or_equal)
            return is_floating(wanted.type()) ? (wanted >= found) | apply(op::isnan, wanted)
                                              : wanted >= found;
        return is_floating(wanted.type()) ? !((found >= wanted) | apply(op::isnan, found)) : found < wanted;
    };
    // The count lies in [low, low + remaining].
    term low = literal_of(0, type);
    for (std::int64_t remaining = length; remaining > 1; remaining -= remaining / 2) {
        const term middle = low + remaining / 2;
        low = select(is_before(middle), middle, low);
    }
    return reshape(low + is_before(low), values.shape());
}

} // namespace fusel::detail
