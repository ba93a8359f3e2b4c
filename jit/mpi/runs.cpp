#include "mpi/runs.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

namespace fusel::detail::mpi {
namespace {

/// The value at a run's first index, and what each further index adds.
struct line {
    std::int64_t value;
    std::int64_t slope = 0;

    friend line operator-(line a, line b) { return {a.value - b.value, a.slope - b.slope}; }
};

/// Evaluates a formula of the index from one index on, and shortens the run until every choice in the formula
/// goes one way throughout.
class run_finder {
public:
    explicit run_finder(interval indices) : indices_(indices) {}

    [[nodiscard]] interval indices() const { return indices_; }

    std::optional<line> follow(const node& n) {
        if (--visits_left_ < 0 || is_floating(n.type))
            return std::nullopt;
        if (n.as<prim::iota>() != nullptr)
            return line{indices_.first, 1};
        if (const auto* border = n.as<prim::border>())
            return follow(*border);
        if (n.as<prim::reshape>() != nullptr)
            return follow(n.input(0));
        if (const auto* extent = n.as<prim::extent>())
            return line{extent->count};
        if (n.as<prim::argument>() != nullptr)
            return number(n.value);
        if (const auto* constant = n.as<prim::constant>()) {
            scalar value;
            value.type = n.type;
            value.bits = constant->bits;
            return number(value);
        }
        const auto* elementwise = n.as<prim::elementwise>();
        const std::optional<line> a = elementwise != nullptr ? follow(n.input(0)) : std::nullopt;
        if (!a)
            return std::nullopt;
        if (elementwise->operation == op::select)
            return follow(n.input(a->value != 0 ? 1 : 2));
        const std::optional<line> b = n.inputs.size() == 2 ? follow(n.input(1)) : line{0};
        return b ? combine(elementwise->operation, *a, *b) : std::nullopt;
    }

private:
    static std::optional<line> number(scalar value) {
        const std::optional<scalar> wide = try_convert(value, dtype::i64);
        return wide ? std::optional(line{wide->get<std::int64_t>()}) : std::nullopt;
    }

    bool is_negative(line a) {
        const bool negative = a.value < 0;
        if (negative ? a.slope > 0 : a.slope < 0) {
            const std::int64_t length = ceil_div(negative ? -a.value : a.value + 1, std::abs(a.slope));
            indices_.end = std::min(indices_.end, indices_.first + length);
        }
        return negative;
    }

    std::optional<line> follow(const prim::border& is) {
        using enum border_mode;
        const line index{indices_.first - is.before, 1};
        const line last{is.limit - 1};
        if (is.mode == inside)
            return line{!is_negative(index) && !is_negative(last - index)};
        if (is.mode == any || is.mode == edge || is.limit == 1)
            return is_negative(index) ? line{0} : is_negative(last - index) ? last : index;
        if (is.mode == wrap || is.mode == wrap_far)
            return combine(op::mod, index, {is.limit});
        const line turned = combine(op::mod, index, {2 * last.value}).value_or(index);
        return combine(op::minimum, turned, line{2 * last.value} - turned);
    }

    std::optional<line> combine(op operation, line a, line b) {
        switch (operation) {
        case op::add: return a - (line{0} - b);
        case op::subtract: return a - b;
        case op::abs: return is_negative(a) ? line{0} - a : a;
        case op::minimum: return is_negative(a - b) ? a : b;
        case op::maximum: return is_negative(a - b) ? b : a;
        case op::less: return line{is_negative(a - b)};
        case op::mod:
            if (b.slope != 0 || b.value <= 0)
                return std::nullopt;
            a.value = (a.value % b.value + b.value) % b.value;
            is_negative(a);
            is_negative(a - b);
            return a;
        default: return std::nullopt;
        }
    }

    interval indices_;
    int visits_left_ = 128; ///< the library's own formulas are far shorter
};

} // namespace

std::optional<std::vector<run>> runs_of(const node& gather) {
    const auto [axis, skips] = *gather.as<prim::gather>();
    const node& positions = gather.input(1);
    const std::int64_t extent = gather.shape[axis];
    if (skips || element_count(positions.shape) != extent)
        return std::nullopt;
    std::vector<run> runs;
    for (std::int64_t first = 0; first < extent; first = runs.back().indices.end) {
        run_finder finder({first, extent});
        const std::optional<line> position = finder.follow(positions);
        if (!position)
            return std::nullopt;
        runs.push_back(
            {finder.indices(), {axis, position->value - position->slope * first, position->slope}});
    }
    return runs;
}

std::optional<std::int64_t> turn_of(const node& gather) {
    const node* positions = &gather.input(1);
    if (positions->as<prim::reshape>() != nullptr)
        positions = &positions->input(0);
    const auto* border = positions->as<prim::border>();
    return border != nullptr && border->mode == border_mode::wrap ? std::optional(border->before)
                                                                  : std::nullopt;
}

} // namespace fusel::detail::mpi
