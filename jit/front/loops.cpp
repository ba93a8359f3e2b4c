// iterate, iterate_while and fold_range. A body is traced once, on states of the start values' shapes, so
// where it turns out to give larger ones, its graph is widened afterwards.
#include "front/loops.hpp"

#include "front/syntax.hpp"
#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <fusel/detail/traced_loop.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace fusel::detail {
namespace {

/// The loops whose bodies this thread is in.
constinit thread_local int open_loops = 0;

std::vector<term> with_settled_shapes(loop_parts parts, const char* caller);

void set_body(loop_parts& parts, std::vector<term> body) {
    if (parts.condition)
        parts.condition = body.back();
    body.resize(parts.start.size());
    parts.next = std::move(body);
}

/// `n` at each element of `inputs`, some of which have grown. A scalar reaches `take` in axes of extent 1,
/// which are dropped.
term widened(const node& n, term_list inputs, const char* caller) {
    const auto has_grown = [&](std::size_t i) { return inputs[i].shape() != n.input(i).shape; };
    if (std::ranges::equal(inputs, n.inputs, {}, &term::shape, &term::shape))
        return make_node(n.is, n.type, n.shape, std::move(inputs));
    if (n.as<prim::elementwise>() != nullptr || n.as<prim::bound>() != nullptr)
        return make_node(n.is, n.type, broadcast_shapes({inputs.data(), inputs.size()}, caller), inputs);
    if (const auto* how = n.as<prim::repeat>())
        return with_settled_shapes(loop_of(*make_node(n.is, n.type, n.shape, inputs).get()),
                                   caller)[how->component];
    if (n.as<prim::remap>() != nullptr && n.input(0).shape.empty())
        return broadcast_to(inputs[0], broadcast_shapes(std::array{inputs[0], share(n)}, caller), caller);
    if (element_count(n.shape) == 1 && n.as<prim::reshape>() != nullptr)
        return inputs[0];
    if (const auto* how = n.as<prim::gather>();
        how != nullptr && element_count(n.shape) == 1 && !has_grown(0)) {
        const std::size_t last = inputs[1].shape().size() - 1;
        const dims line = with_extent(ones_of_rank(last + 1), last, element_count(inputs[0].shape()));
        return gather(reshape(inputs[0], line), inputs[1], last, how->skips);
    }
    fail<shape_error>("{}: the body gives a state a larger shape than its start value has, and also slices, "
                      "reduces or rearranges that state; broadcast the start value to the full shape",
                      caller);
}

dims shape_of_state(const loop_parts& parts, std::size_t i, const char* caller) {
    try {
        return parts.shape_of(i);
    } catch (const shape_error&) {
        const dims each = parts.condition.value_or(parts.count).shape();
        fail<shape_error>("{}: a state starts with shape {} and the body gives {}{}, which do not broadcast "
                          "together",
                          caller, parts.start[i].shape(), parts.next[i].shape(),
                          each.empty() ? "" : fmt::format(", for elements of shape {}", each));
    }
}

std::vector<term> with_settled_shapes(loop_parts parts, const char* caller) {
    for (;;) {
        std::vector<dims> shapes;
        while (shapes.size() < parts.start.size())
            shapes.push_back(shape_of_state(parts, shapes.size(), caller));
        const auto is_narrow = [&](const node* n) {
            const auto* argument = n->as<prim::placeholder>();
            return argument != nullptr && argument->position >= 0 && n->shape != shapes[argument->position];
        };
        if (std::ranges::none_of(nodes_of_level(parts.body(), parts.level), is_narrow))
            return make_repeat(parts);
        set_body(parts, rewrite_level(parts.body(), parts.level, [&](const node& n, term_list inputs) {
                     return is_narrow(&n)
                                ? make_node(n.is, n.type, shapes[n.as<prim::placeholder>()->position])
                                : widened(n, std::move(inputs), caller);
                 }));
    }
}

std::optional<std::int64_t> known_count(const term& count) {
    const auto* argument = count.get()->as<prim::argument>();
    if (argument == nullptr || argument->slot >= 0)
        return std::nullopt;
    return static_cast<std::int64_t>(to_wide(count.get()->value));
}

/// The simple operations of one step.
struct step_size {
    double of_all = 1;
    double of_one = 1; ///< of the elements, which no device does any quicker for having many cores
    int deepest = 0;   ///< of the levels in it

    explicit step_size(const loop_parts& parts) : deepest(parts.level) {
        constexpr double long_operation = 20;
        constexpr double in_double = 8; // a weak GPU has few units for it, or none
        constexpr std::int64_t usual_range = 16;
        for (const node* n : nodes_of_level(parts.body(), parts.level)) {
            const auto* how = n->as<prim::elementwise>();
            double each = n->inputs.empty() ? 0 : 1;
            if (how != nullptr) {
                const dtype type = n->inputs.back().type();
                each = (is_long(how->operation, type) ? long_operation : 1) *
                       (type == dtype::f64 ? in_double : 1);
            }
            of_one += each;
            of_all += each * static_cast<double>(element_count(n->shape));
            deepest = std::max(deepest, static_cast<int>(std::bit_width(n->symbolic)) - 1);
            if (n->as<prim::repeat>() != nullptr) {
                const step_size inner(loop_of(*n));
                const auto steps = static_cast<double>(known_count(n->inputs[0]).value_or(usual_range));
                of_one += steps * inner.of_one;
                of_all += steps * inner.of_all;
                deepest = std::max(deepest, inner.deepest);
            }
        }
    }

    /// So many take a weak GPU a fraction of a second. A display's watchdog allows two.
    [[nodiscard]] std::int64_t steps_in_launch() const {
        const double steps = std::min(0x1p37 / of_all, 0x1p25 / of_one);
        return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max(steps, 1.0))));
    }
};

/// A loop of launches at `level`, each of which makes `stride` of the steps of `whole`.
std::vector<term> in_stretches(const loop_parts& whole, int level, std::int64_t stride) {
    const dtype type = whole.count.type();
    const term first = step_placeholder(level, type);
    loop_parts outer{level, whole.count, whole.start, {}, whole.condition, stride};
    loop_parts inner = whole;
    inner.count = apply(op::minimum, whole.count - first, literal_of(stride, type));
    for (std::size_t i = 0; i < whole.start.size(); ++i)
        inner.start[i] = state_placeholder(level, i, whole.start[i].type(), whole.shape_of(i));
    set_body(inner, rewrite_level(whole.body(), whole.level, [&](const node& n, term_list inputs) {
                 const auto* argument = n.as<prim::placeholder>();
                 return argument != nullptr && argument->position == prim::placeholder::step
                            ? first + share(n)
                            : make_node(n.is, n.type, n.shape, std::move(inputs));
             }));
    outer.next = make_repeat(inner);
    if (whole.condition)
        outer.condition =
            rewrite_level({&*whole.condition, 1}, whole.level, [&](const node& n, term_list inputs) {
                const auto* argument = n.as<prim::placeholder>();
                return argument != nullptr ? inner.start.at(argument->position)
                                           : make_node(n.is, n.type, n.shape, std::move(inputs));
            })[0];
    return make_repeat(outer);
}

[[noreturn]] void refuse_depth(const char* caller) {
    fail<error>("{}: loops may be nested at most {} deep", caller, deepest_level);
}

void require_integers(const term& t, const char* what, const char* caller) {
    if (!is_integer(t.type()))
        fail<error>("{}: {} must be integers, not {}", caller, what, name_of(t.type()));
}

} // namespace

std::vector<term> make_loop(loop_parts parts, std::optional<std::int64_t> most_steps, const char* caller) {
    std::vector<term> states = with_settled_shapes(std::move(parts), caller);
    if (!most_steps)
        return states;
    const loop_parts whole = loop_of(*states[0].get());
    const step_size size(whole);
    if (*most_steps <= size.steps_in_launch())
        return states;
    if (size.deepest == deepest_level)
        refuse_depth(caller);
    return in_stretches(whole, size.deepest + 1, size.steps_in_launch());
}

traced_loop::traced_loop(std::span<const term> start, const term& steps, const char* caller)
    : caller_(caller) {
    require_integers(steps, "the steps", caller);
    if (steps.is_weak() && to_wide(steps.weak_value()) < 0)
        fail<error>("{}: the count of steps, {}, is negative", caller, to_string(steps.weak_value()));
    count_ = cast(steps.is_weak() ? from_wide(std::min<wide_integer>(to_wide(steps.weak_value()), INT64_MAX))
                                  : steps,
                  dtype::i64);
    open(start, count_.shape());
    step_ = counter_;
    ++open_loops;
}

traced_loop::traced_loop(std::span<const term> start, const term& begin, const term& end)
    : caller_("fold_range") {
    require_integers(begin, "the ends of the ranges", caller_);
    require_integers(end, "the ends of the ranges", caller_);
    const dtype type = range_index_type({begin.type(), begin.is_weak()}, {end.type(), end.is_weak()});
    const dims shape = broadcast_shapes(std::array{begin, end}, caller_);
    const term first = cast(begin, type);
    if (begin.is_weak() && end.is_weak())
        count_ = cast(
            from_wide(std::max<wide_integer>(to_wide(end.weak_value()) - to_wide(begin.weak_value()), 0)),
            type);
    else
        count_ = apply(op::maximum, cast(end, type), first) - first;
    open(start, shape);
    step_ = broadcast_to(first + counter_, shape, caller_);
    ++open_loops;
}

traced_loop::~traced_loop() {
    --open_loops;
}

void traced_loop::open(std::span<const term> start, const dims& shape) {
    if (start.empty())
        fail<error>("{}: the state is an empty tuple", caller_);
    if (open_loops == deepest_level)
        refuse_depth(caller_);
    level_ = open_loops + 1;
    counter_ = step_placeholder(level_, count_.type());
    std::ranges::transform(start, std::back_inserter(start_), strong);
    const term each = make_node(prim::unset{}, dtype::b8, shape);
    std::vector<term> parts;
    for (const term& part : split_parts(start_))
        parts.push_back(state_placeholder(level_, parts.size(), part.type(),
                                          broadcast_shapes(std::array{part, each}, caller_)));
    states_ = join_parts(parts, start_);
}

std::vector<term> traced_loop::finish(std::span<const term> next,
                                      const std::optional<term>& condition) const {
    std::vector<term> results;
    for (std::size_t i = 0; i < start_.size(); ++i) {
        if (!next[i].is_weak() && tier(next[i].type()) > tier(start_[i].type()))
            fail<error>("{}: the body gives {}, which a start value of {} cannot hold; give a start value of "
                        "that type, or cast the body's result",
                        caller_, name_of(next[i].type()), name_of(start_[i].type()));
        results.push_back(cast(next[i], start_[i].type()));
    }
    loop_parts parts{level_, count_, split_parts(start_), split_parts(results)};
    if (condition) {
        if (condition->type() != dtype::b8)
            fail<error>("{}: the condition must give bool, not {}", caller_, name_of(condition->type()));
        parts.condition = strong(*condition);
    }

    // Placeholders are told apart by level and position, so one of an earlier loop would pass for this one's.
    std::vector<term> own = split_parts(states_);
    own.push_back(counter_);
    std::vector<term> read = parts.body();
    read.insert(read.end(), parts.start.begin(), parts.start.end());
    read.push_back(count_);
    for (const node* n : nodes_of_level(read, level_))
        if (n->as<prim::placeholder>() != nullptr && std::ranges::count(own, n, &term::get) == 0)
            fail<error>("{}: the body uses a state or the step of a loop that has ended", caller_);
    return join_parts(make_loop(std::move(parts), known_count(count_), caller_), start_);
}

} // namespace fusel::detail
