// Random orders and choices.
#include "front/complex.hpp"
#include "front/search.hpp"
#include "ir/conditions.hpp"
#include "ir/scalars.hpp"

#include <fusel/random.hpp>
#include <fusel/sorting.hpp>

#include <cmath>
#include <limits>

namespace fusel::detail {
namespace {

/// What is drawn from: the integers below a weak scalar, or the slices of an array along its first axis.
class population {
public:
    population(const term& given, const char* caller) : given_(given) {
        if (given.is_weak() ? !is_integer(given.type()) : given.shape().empty())
            fail<shape_error>("{}: needs an integer, or an array with at least one axis", caller);
        size =
            given.is_weak() ? convert(given.weak_value(), dtype::i64).get<std::int64_t>() : given.shape()[0];
        if (size < 0)
            fail<shape_error>("{}: the count {} is negative", caller, size);
    }

    [[nodiscard]] term at(const term& places) const {
        return given_.is_weak() ? cast(places, dtype::i64)
                                : take(given_, places, {.axis = 0, .mode = index_mode::clip});
    }

    /// Every order is as likely, but that two keys of 64 bits may be equal.
    [[nodiscard]] term shuffled_places(std::uint64_t seed) const {
        return argsort(apply(op::philox, index_along(size, 0, dtype::u64), seed), 0);
    }

    std::int64_t size;

private:
    term given_;
};

/// Whether `p` are probabilities, of which at least `needed` are not zero. The tolerance is NumPy's.
term are_probabilities(const term& p, std::int64_t needed) {
    const double epsilon = p.type() == dtype::f16   ? 0x1p-10
                           : p.type() == dtype::f32 ? std::numeric_limits<float>::epsilon()
                                                    : std::numeric_limits<double>::epsilon();
    const term total = reduce(reduction::sum, cast(p, dtype::f64), {});
    return checked(reduce(reduction::all, p >= 0, {}) & (std::sqrt(epsilon) >= apply(op::abs, total - 1)) &
                       (reduce(reduction::count_nonzero, p, {}) >= needed),
                   condition::probabilities);
}

} // namespace

term random_permutation(const term& among, std::uint64_t seed) {
    const population all(among, "permutation");
    return all.at(all.shuffled_places(seed));
}

term random_choice(const term& among, const dims& shape, std::uint64_t seed, bool replace,
                   const std::optional<term>& p) {
    const population all(among, "choice");
    const std::int64_t count = element_count(shape);
    if (p && p->shape() != dims(all.size))
        fail<shape_error>("choice: probabilities of shape {} do not match {} items", p->shape(), all.size);
    if (count == 0)
        return all.at(full(shape, 0, dtype::i64));
    if (all.size < (replace ? 1 : count))
        fail<shape_error>("choice: cannot draw {} of {} items{}", count, all.size,
                          replace ? "" : " without replacement");
    const auto first_of = [&](const term& order) { return reshape(slice_along(order, 0, 0, count), shape); };
    if (!p)
        return all.at(replace ? random_integers(shape, seed, 0, all.size, dtype::i64)
                              : first_of(all.shuffled_places(seed)));

    require_order(*p, "choice");
    const term weights = cast(*p, dtype::f64);
    term places;
    if (replace) {
        const term ends = accumulate(reduction::sum, weights, 0);
        const term total = reshape(slice_along(ends, 0, -1, all.size), {});
        places =
            count_before(slice_along(ends, 0, 0, -1), random_uniform(shape, seed, dtype::f64) * total, true);
    } else { // Each item waits for an exponential time, at the rate of its weight.
        const term waits =
            apply(op::abs, apply(op::log, 1 - random_uniform(all.size, seed, dtype::f64)) / weights);
        places = first_of(argsort(waits, 0));
    }
    return all.at(select(are_probabilities(*p, replace ? 1 : count), places, 0));
}

} // namespace fusel::detail
