// fold and running_fold: any op, strictly in order. A kernel runs the op on scalars, so an array that it
// reads becomes one more element, which is the same along the fold.
#include "front/accumulate.hpp"
#include "ir/parts.hpp"
#include "ir/repeat.hpp"

#include <fusel/detail/traced_loop.hpp>

#include <algorithm>
#include <numeric>

namespace fusel::detail {
namespace {

dims without_leading_ones(const dims& shape) {
    const auto first = std::ranges::find_if(shape, [](std::int64_t extent) { return extent != 1; });
    return spliced(shape, 0, first - shape.begin(), {});
}

class folder {
public:
    folder(const traced_op& traced, const char* caller)
        : caller_(caller), arguments_(static_cast<int>(traced.arguments.size())),
          step_(split_parts(checked_results(traced, caller))) {
        if (step_.empty())
            fail<error>("{}: the state is an empty tuple", caller);
        std::ranges::transform(traced.start, std::back_inserter(whole_start_), strong);
        start_ = split_parts(whole_start_);
        const auto is_scalar = [](const term& t) { return t.shape().empty(); };
        if (std::ranges::all_of(step_, is_scalar))
            return;
        step_ = rewrite_level(step_, 0, [this](const node& n, term_list inputs) {
            return at_one_element(n, std::move(inputs));
        });
        for (term& result : step_)
            result = reshape(as_argument(result), {});
    }

    /// The states' axes that the `elements` lack come first. `how` has the axes of the elements.
    std::vector<term> run(std::span<const term> elements, prim::accumulate how) {
        const dims given = elements[0].shape();
        term_list spread{elements[0]};
        for (std::vector<term>* list : {&start_, &arrays_})
            for (term& each : *list)
                spread.push_back(each = each.shape().empty() ? each : laid_beside(each, given, how));
        const dims shape = broadcast_shapes({spread.data(), spread.size()}, caller_);
        how.axes <<= shape.size() - given.size();
        how.order = ordering::sequential;
        dims kept = shape;
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            kept[axis] = how.covers(axis) ? 1 : shape[axis];

        const auto broadcast = [&](std::vector<term> terms, const dims& to) {
            for (term& each : terms)
                each = broadcast_to(each, to, caller_);
            return terms;
        };
        if (element_count(shape) == 0)
            return join_parts(broadcast(start_, how.is_scan() ? shape : kept), whole_start_);
        std::vector<term> all = split_parts(broadcast({elements.begin(), elements.end()}, shape));
        std::ranges::move(broadcast(arrays_, shape), std::back_inserter(all));
        std::vector<term> carry;
        if (std::ranges::any_of(start_, [](const term& t) { return !t.shape().empty(); })) {
            carry = broadcast(start_, kept);
            for (term& each : start_)
                each = literal_of(0, each.type());
        }
        return join_parts(make_accumulation(how, {all, start_, step_, step_, carry}), whole_start_);
    }

private:
    term as_argument(const term& t) {
        if (t.shape().empty() || t.get()->depends_on(0))
            return t;
        const auto place = std::ranges::find(arrays_, t.get(), &term::get) - arrays_.begin();
        if (place == std::ssize(arrays_))
            arrays_.push_back(t);
        return placeholder(arguments_ + static_cast<int>(place), t.type());
    }

    term at_one_element(const node& n, term_list inputs) {
        const auto* lookup = n.as<prim::gather>();
        if (n.as<prim::elementwise>() != nullptr) {
            for (term& input : inputs)
                input = reshape(as_argument(input), {});
            return make_node(n.is, n.type, {}, std::move(inputs));
        }
        if (std::ranges::equal(inputs, n.inputs, {}, &term::shape, &term::shape) &&
            element_count(n.shape) == 1)
            return make_node(n.is, n.type, n.shape, std::move(inputs));
        if (n.as<prim::bound>() != nullptr)
            return make_node(n.is, n.type, inputs[0].shape(), inputs);
        if (n.as<prim::reshape>() != nullptr &&
            without_leading_ones(n.shape) == without_leading_ones(n.input(0).shape))
            return inputs[0];
        if (lookup != nullptr && !inputs[0].get()->depends_on(0) &&
            element_count(inputs[0].shape()) == inputs[0].shape()[lookup->axis])
            return gather(reshape(inputs[0], -1), reshape(inputs[1], 1), 0, lookup->skips);
        fail<shape_error>("{}: the op makes shape {} of its arguments, other than by broadcasting them with "
                          "an array; iterate can do that",
                          caller_, n.shape);
    }

    /// `t`, whose last axes are those that the fold keeps, with the fold's own axes put in among them.
    [[nodiscard]] term laid_beside(const term& t, const dims& elements, const prim::accumulate& how) const {
        const dims& own = t.shape();
        bool has_them = own.size() == elements.size();
        for (std::size_t axis = 0; has_them && axis < own.size(); ++axis)
            has_them = !how.covers(axis) || own[axis] == 1;
        dims shape = own;
        for (std::size_t behind = 0; !has_them && behind < elements.size(); ++behind) {
            const std::size_t axis = elements.size() - 1 - behind;
            if (behind > shape.size())
                break;
            if (how.covers(axis))
                shape = spliced(shape, shape.size() - behind, 0, 1);
        }
        for (std::size_t behind = 1; behind <= std::min(shape.size(), elements.size()); ++behind)
            if (const std::int64_t a = shape[shape.size() - behind], b = elements[elements.size() - behind];
                a != b && a != 1 && b != 1)
                fail<shape_error>(
                    "{}: a start value, or an array that the op reads, has shape {}, which does "
                    "not broadcast with the axes that the fold keeps of {}",
                    caller_, own, elements);
        return reshape(t, shape);
    }

    const char* caller_;
    int arguments_;
    std::vector<term> step_;
    std::vector<term> whole_start_;
    std::vector<term> start_;
    std::vector<term> arrays_;
};

std::vector<term> broadcast_together(std::span<const term> terms, const char* caller) {
    const dims shape = broadcast_shapes(terms, caller);
    std::vector<term> all;
    for (const term& each : terms)
        all.push_back(broadcast_to(each, shape, caller));
    return all;
}

} // namespace

std::vector<term> fold(std::span<const term> elements, const traced_op& step, const reduce_options& options) {
    const std::vector<term> all = broadcast_together(elements, "fold");
    const std::size_t rank = all[0].shape().size();
    const prim::accumulate how{.axes = checked_axes(options.axes, rank, "fold")};
    std::vector<term> states = folder(step, "fold").run(all, how);
    const std::size_t added = states[0].shape().size() - rank;
    dims shape;
    for (std::size_t axis = 0; axis < added + rank; ++axis)
        if (options.keep || axis < added || !how.covers(axis - added))
            shape.push_back(states[0].shape()[axis]);
    for (term& state : states)
        state = reshape(state, shape);
    return states;
}

std::vector<term> running_fold(std::span<const term> elements, const traced_op& step, optional_axis axis) {
    constexpr const char* caller = "running_fold";
    std::vector<term> all = broadcast_together(elements, caller);
    const std::uint8_t axes = prepare_scan(all, axis, caller);
    std::vector<term> states =
        folder(step, caller).run(all, {.axes = axes, .is = prim::accumulate::form::inclusive_scan});
    // The states are stacked along `axis`, however many axes they have.
    const std::size_t rank = states[0].shape().size();
    const auto added = static_cast<std::int64_t>(rank - all[0].shape().size());
    if (const std::int64_t along = axis.value_or(0); added != 0 && along >= 0) {
        dims order = ones_of_rank(rank);
        std::iota(order.begin(), order.end(), 0);
        std::rotate(order.begin() + along, order.begin() + along + added, order.begin() + along + added + 1);
        for (term& state : states)
            state = remap(state, transposing(state.shape(), order));
    }
    return states;
}

} // namespace fusel::detail
