#include "plan/lower.hpp"

#include "ir/conditions.hpp"
#include "ir/repeat.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "kernel/indices.hpp"
#include "kernel/rewriter.hpp"
#include "plan/placement.hpp"
#include "plan/short_axes.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail {
namespace {

/// Views multiply the work of a graph: a node is evaluated once for each index that reaches it.
constexpr std::size_t most_values = 3000;
/// Where one operation is evaluated at more indices than a usual stencil has, the work is growing
/// exponentially, and storing it is better sooner.
constexpr std::size_t many_indices = 32;
constexpr std::size_t most_values_at_many_indices = 800;

struct over_budget {};

bool is_worth_storing(const node& n) {
    return !n.symbolic && !is_whole_operand(n) &&
           (n.as<prim::elementwise>() != nullptr || n.as<prim::accumulate>() != nullptr ||
            n.as<prim::gather>() != nullptr || n.as<prim::repeat>() != nullptr);
}

using point = small_vector<affine, 4>; ///< an index for each axis

/// The index of an operand of shape `shape` that broadcasts.
point broadcast_point(const point& at, const dims& shape) {
    point result(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] != 1)
            result[axis] = at[at.size() - shape.size() + axis];
    return result;
}

point at_start_of(int axis, point at) {
    at[axis] = {};
    return at;
}

affine address(std::int64_t offset, const dims& strides, const point& at) {
    affine result{offset};
    for (std::size_t axis = 0; axis < at.size(); ++axis)
        result.add(at[axis], strides[axis]);
    return result;
}

/// Runs `body` with `at` at each index of the `axes` of `shape`, a bit for each, in row-major order.
void for_each_index(point& at, const dims& shape, unsigned axes, const std::function<void()>& body) {
    if (axes == 0)
        return body();
    const int axis = std::countr_zero(axes);
    for (std::int64_t index = 0; index < shape[axis]; ++index) {
        at[axis] = {index};
        for_each_index(at, shape, axes & (axes - 1), body);
    }
}

/// One element of one state of a repeat.
struct state_at {
    std::size_t state;
    point at;

    friend bool operator==(const state_at&, const state_at&) = default;
};

/// A repeat at one index. It carries every element of its states that those which it was asked for need.
struct carrier {
    const node* source;
    point at;
    variable step;
    variable around;        ///< the step of the repeat whose placeholders it reads, if any
    variable_set enclosing; ///< its own step, and those of all such repeats
    std::vector<state_at> elements{};
    bool failed = false;
    value_id self = 0;
};

/// How the axes of the output are walked, a bit for each.
struct walk {
    unsigned spelled_out = 0; ///< these get no variable: each point computes all their elements
    unsigned backwards = 0;
    dims as_shape{}; ///< if it has axes, an output of one axis is walked as this shape
};

class lowerer {
public:
    lowerer(lowering& out, const lowering_rules& rules)
        : out_(out), k_(out.result), known_(rules.known), rules_(rules) {}

    /// The axes of the output along which a running fold is read from its end, and no scan from its start.
    unsigned better_backwards = 0;

    void run(std::span<const write> writes, scatter_method method, walk axes) {
        const unsigned spelled_out = axes.spelled_out;
        k_.scatter = method;
        k_.moving = rules_.moving;
        const dims domain = domain_of(writes[0]);
        point at;
        for (const std::int64_t extent : axes.as_shape) {
            k_.outer.push_back(new_variable(extent));
            at = {affine::of(k_.outer.back()).add(at.empty() ? affine{} : at[0], extent)};
        }
        for (std::size_t axis = at.size(); axis < domain.size(); ++axis) {
            const bool has_variable = domain[axis] != 1 && (spelled_out >> axis & 1) == 0;
            if (has_variable)
                k_.outer.push_back(new_variable(domain[axis]));
            at.push_back(has_variable ? affine::of(k_.outer.back()) : affine{});
        }
        const point forwards = at;
        for (std::size_t axis = 0; axis < domain.size(); ++axis)
            if (!at[axis].terms.empty() && (axes.backwards >> axis & 1) != 0)
                at[axis] = affine{domain[axis] - 1}.add(at[axis], -1);
        output_at_ = at;
        const auto riders = std::ranges::find(writes, true, &write::in_pass);
        const std::span<const write> own(writes.begin(), riders);
        for (const write& w : own)
            roots_.push_back(w.value.get());
        for_each_index(at, domain, spelled_out, [&] {
            for (const write& w : own)
                if (!w.is_early)
                    k_.stores.push_back(w.updates_only ? update_at(w, at) : store_at(w, at));
        });
        better_backwards = read_backwards_ & ~read_forwards_;
        for (const write& w : own)
            if (w.is_early)
                k_.stores.emplace_back(store_at(w, forwards)).is_early = true;
        for (const write& w : std::span(riders, writes.end())) {
            const auto found =
                std::ranges::find(elements_at_, w.value.shape(), &std::pair<dims, point>::first);
            if (found == elements_at_.end())
                throw over_budget{};
            k_.stores.push_back(store_at(w, point(found->second)));
            k_.stores.back().in_pass = true;
        }
        for (const node* n : first_seen_)
            if (is_worth_storing(*n)) {
                value_list& ids = out_.instances.emplace_back(n, value_list{}).second;
                for (const instance& each : instances_.at(n))
                    ids.push_back(each.id);
            }
        if (method == scatter_method::bins)
            k_.inner = k_.outer;
        if (method == scatter_method::serial)
            for (const auto& [v, one] :
                 at[std::max<int>(writes[0].value.get()->as<prim::scatter>()->axis, 0)].terms)
                k_.inner.push_back(v);
    }

    /// A node whose repeats made the kernel too large, if there is one.
    [[nodiscard]] const node* most_repeated() const {
        for (const node* operand : whole_operands_)
            if (!operand->inputs.empty() && !operand->symbolic)
                return operand;
        if (spelling_out_.size() > 1 &&
            !spelling_out_[1]->symbolic) // its results are fewer than those of any node in it
            return spelling_out_[1];
        for (const std::size_t repeats : {4, 2})
            for (const node* n : first_seen_)
                if (instances_.at(n).size() >= repeats && is_worth_storing(*n))
                    return n;
        return nullptr;
    }

private:
    store store_at(const write& w, const point& at) {
        return {w.target.buffer, address(w.target.offset, w.target.strides, at), lower(w.value, at)};
    }

    store update_at(const write& w, const point& at) {
        const node& n = *w.value.get();
        const auto& how = std::get<prim::scatter>(n.is);
        const bool flat = how.axis == prim::scatter::flat;
        const auto [position, valid] = checked_position(
            lower_operand(n.inputs[1], at), flat ? element_count(n.shape) : n.shape[how.axis], how.skips);
        point target = flat ? unravel(position, n.shape) : at;
        if (!flat)
            target[how.axis] = position;
        return {w.target.buffer,
                address(w.target.offset, w.target.strides, target),
                lower_operand(n.inputs[2], at),
                valid,
                how.how,
                true};
    }

    value_id lower_operand(const term& operand, const point& at) {
        return lower(operand, broadcast_point(at, operand.shape()));
    }

    value_id lower(const term& t, const point& at) {
        const node& n = known_.resolve(*t.get());
        const auto [entry, is_new] = instances_.try_emplace(&n);
        auto& instances = entry->second;
        if (is_new)
            first_seen_.push_back(&n);
        if (is_whole_operand(n)) {
            if (is_new)
                whole_operands_.push_back(&known_.resolve(n.input(0)));
            return lower(n.inputs[0], at);
        }
        const variable within = step_around(n);
        for (const instance& known : instances)
            if (known.at == at && known.within == within)
                return known.id;
        // A routine reads each element of its operands, so there many indices are no sign of repeated work.
        const bool explodes =
            instances.size() >= many_indices && is_worth_storing(n) && whole_operands_.empty();
        if (k_.values.size() > (explodes ? most_values_at_many_indices : most_values) ||
            ++visits_ > 8 * most_values)
            throw over_budget{};
        const value_id id = std::visit([&](const auto& is) { return lower(n, is, at); }, n.is);
        instances.push_back({at, within, id});
        return id;
    }

    value_id lower(const node& n, const prim::load& is, const point& at) {
        std::int64_t& size = k_.known_sizes[is.buffer];
        size = std::max(size, footprint_of(n.shape, is.strides, is.offset).highest() + 1);
        return k_.intern({opcode::load, n.type, is.buffer, {}, address(is.offset, is.strides, at)});
    }
    value_id lower(const node& n, const prim::argument& is, const point&) {
        if (is.slot < 0)
            throw std::logic_error("Fusel planned with a scalar that is not one of the statement's");
        return k_.intern({opcode::argument, n.type, is.slot});
    }
    value_id lower(const node& n, const prim::constant& is, const point&) {
        return k_.intern({opcode::constant, n.type, static_cast<std::int64_t>(is.bits)});
    }
    value_id lower(const node& n, const prim::extent& is, const point&) { return extent(is.count, n.type); }
    value_id lower(const node& n, const prim::iota&, const point& at) {
        return k_.intern({opcode::index, n.type, 0, {}, at[0]});
    }
    value_id lower(const node& n, const prim::border& is, const point& at) {
        const affine index = affine(at[0]).add({-is.before});
        return is.mode == border_mode::inside
                   ? inside(k_, index, is.limit)
                   : k_.intern({opcode::index, n.type, 0, {}, bordered(k_, index, is.limit, is.mode)});
    }
    value_id lower(const node& n, const prim::unset&, const point&) { return constant(0, n.type); }
    value_id lower(const node& n, const prim::placeholder& is, const point& at) {
        if (is.level == 0)
            return k_.intern({opcode::placeholder, n.type, is.position});
        carrier& c = *carrier_around(n);
        return is.position == prim::placeholder::step
                   ? counter_of(c)
                   : carried(c, {static_cast<std::size_t>(is.position), at}, n.type);
    }
    value_id lower(const node& n, const prim::call&, const point&) {
        if (n.symbolic)
            return blocked(n, "it is the result of a sort or a transform");
        throw std::logic_error("Fusel reached a sort or a transform before it had planned it");
    }
    value_id lower(const node& n, const prim::scatter&, const point&) {
        return blocked(n, "it is the result of a scatter");
    }

    value_id lower(const node& n, const prim::elementwise& is, const point& at) {
        value_list operands;
        for (const term& input : n.inputs) {
            operands.push_back(lower_operand(input, at));
            if (const value& first = k_.values[operands[0]];
                is.operation == op::select && first.code == opcode::constant)
                return lower_operand(n.inputs[first.immediate != 0 ? 1 : 2], at);
        }
        return compute(is.operation, n.type, std::move(operands));
    }

    value_id lower(const node& n, const prim::remap& is, const point& at) {
        point source(n.input(0).shape.size());
        for (std::size_t axis = 0; axis < source.size(); ++axis) {
            const auto [along, start, step] = is.sources[axis];
            source[axis].offset = start;
            if (step != 0)
                source[axis].add(at[along], step);
        }
        return lower(n.inputs[0], source);
    }

    // Runs of axes with equal products are reshaped apart, so that most indices pass through with no
    // division.
    value_id lower(const node& n, const prim::reshape&, const point& at) {
        const dims& from = n.input(0).shape;
        point source;
        for (std::size_t axis = 0; source.size() < from.size();) {
            dims run = from[source.size()];
            affine flat;
            for (std::int64_t covered = 1, needed = run[0]; covered != needed;) {
                if (covered < needed) {
                    flat = affine(at[axis]).add(flat, n.shape[axis]);
                    covered *= n.shape[axis++];
                } else {
                    run.push_back(from[source.size() + run.size()]);
                    needed *= run[run.size() - 1];
                }
            }
            const point part = unravel(flat, run);
            source.insert(source.end(), part.begin(), part.end());
        }
        return lower(n.inputs[0], source);
    }

    value_id lower(const node& n, const prim::bound& is, const point& at) {
        const value_id given = lower(n.inputs[0], at);
        const dtype from = n.input(0).type;
        const bool narrow = n.type == dtype::i32 && size_of(from) <= 4;
        const dtype without_sign = narrow ? dtype::u32 : dtype::u64;
        const dtype type = is_unsigned(from) ? without_sign : narrow ? dtype::i32 : dtype::i64;
        const value_id i = converted(given, type);
        const value_id count = extent(is.extent, type);
        const value_id zero = constant(0, type);
        if (is.mode == index_mode::wrap)
            return converted(compute(op::mod, type, {i, count}), n.type);
        if (is.mode == index_mode::clip) {
            const value_id last = compute(op::subtract, type, {count, constant(1, type)});
            return converted(compute(op::minimum, type, {compute(op::maximum, type, {i, zero}), last}),
                             n.type);
        }
        const value_id from_end = compute(op::add, type, {i, count});
        const value_id position = is_unsigned(from) || !is.counts_from_end
                                      ? i
                                      : choose(compute(op::less, dtype::b8, {i, zero}), from_end, i);
        const value_id bad = compute(op::greater_equal, dtype::b8,
                                     {converted(position, without_sign), converted(count, without_sign)});
        const value_id result = choose(bad, constant(-1, n.type), converted(position, n.type));
        return is.reports ? k_.intern({opcode::report, n.type, 0, {result, bad, i, count}}) : result;
    }

    value_id lower(const node& n, const prim::report&, const point& at) {
        const value_id count = lower_operand(n.inputs[1], at);
        const value_id bad = compute(op::greater_equal, dtype::b8, {count, constant(0, dtype::i64)});
        return k_.intern({opcode::report,
                          n.type,
                          0,
                          {lower(n.inputs[0], at), bad, lower_operand(n.inputs[2], at), count}});
    }

    value_id lower(const node& n, const prim::gather& is, const point& at) {
        const dims& shape = n.input(0).shape;
        const auto [position, valid] =
            checked_position(lower_operand(n.inputs[1], at), shape[is.axis], is.skips);
        point source = broadcast_point(at, shape);
        source[is.axis] = position;
        const value_id found = lower(n.inputs[0], source);
        return valid ? choose(*valid, found, constant(0, n.type)) : found;
    }

    value_id lower(const node& n, const prim::claim&, const point& at) {
        return k_.intern({opcode::claim,
                          n.type,
                          buffer_of(n.inputs[0]),
                          {lower(n.inputs[1], at), extent(n.input(0).shape[0], dtype::i64)}});
    }

    /// Of a hash table, which the planner stores before anything uses it.
    [[nodiscard]] std::int64_t buffer_of(const term& table) const {
        return std::get<prim::load>(known_.resolve(*table.get()).is).buffer;
    }

    value_id lower(const node& n, const prim::accumulate& how, const point& at) {
        const accumulation_inputs inputs = inputs_of(n);
        const dims& shape = inputs.elements[0].shape();
        variable_set context = depends(at) | (n.symbolic ? carrier_around(n)->enclosing : 0);
        if ((context & on_placeholders) != 0)
            return blocked(n, "the op of another reduction reads it");

        if (is_short_reduction(n, rules_.profile))
            return spelled_out(n, how, at);

        loop made{&n, how, {}};
        point source = at;
        if (how.is_scan()) {
            const auto axis = static_cast<std::size_t>(std::countr_zero(how.axes));
            if (shape[axis] != 1 &&
                !(walks_alone(at, axis, shape[axis]) && (how.chunk == 0 || use_parts(how, shape[axis])))) {
                note_if_backwards(how, at, axis, shape[axis]);
                return blocked(n, "it is a scan that is not read in its own order");
            }
            if (shape[axis] != 1) {
                made.variables.push_back(at[axis].terms[0].atom);
                read_forwards_ |= output_axis(at[axis]);
            }
            point carry_at = at;
            carry_at[axis] = how.chunk != 0 ? affine::of(k_.part) : affine{};
            for (const term& carry : inputs.carry)
                made.carry.push_back(lower(carry, carry_at));
            context |= how.chunk != 0 ? bit(k_.part) : 0;
        } else {
            if (how.chunk != 0 && !use_parts(n, at))
                return blocked(n, "it holds the partial results of a long reduction");
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                if (how.covers(axis) && shape[axis] != 1)
                    made.variables.push_back(
                        how.usual_count != 0 || n.symbolic
                            ? private_variable(shape[axis], how.usual_count)
                            : free_variable(shape[axis], context | set_of(made.variables)));
                if (how.covers(axis))
                    source[axis] = shape[axis] == 1 ? affine{} : affine::of(made.variables.back());
            }
            for (const term& carry : inputs.carry)
                made.carry.push_back(lower(carry, at));
        }
        if (!n.symbolic)
            elements_at_.emplace_back(shape, source);
        for (const term& element : inputs.elements.first(how.elements - (how.usual_count != 0 ? 1 : 0)))
            made.elements.push_back(lower(element, source));
        if (how.usual_count != 0) // it is needed before the loop, even if it has been stored for each trip
            made.count = lower(inputs.elements.back(), at_start_of(std::countr_zero(how.axes), source));
        lower_op(made, inputs);
        return k_.intern({opcode::state, n.type, how.component, {intern_loop(std::move(made), context)}});
    }

    /// The steps of a short reduction, one after another. They round alike in every kernel.
    value_id spelled_out(const node& n, const prim::accumulate& how, point at) {
        const accumulation_inputs inputs = inputs_of(n);
        loop steps{&n, how, {}};
        lower_op(steps, inputs);
        const bool fuses = rules_.math != math_mode::strict && rules_.profile.has_fma &&
                           steps.is_floating_sum() && steps.step == steps.merge;
        value_list states = steps.start;
        for (std::size_t i = 0; i < inputs.carry.size(); ++i)
            states[i] = lower(inputs.carry[i], at);
        spelling_out_.push_back(&n);
        for_each_index(at, inputs.elements[0].shape(), how.axes, [&] {
            value_list operands = states;
            for (const term& element : inputs.elements)
                operands.push_back(lower(element, at));
            if (const value_list factors = factors_of(k_.values[operands.back()]); fuses && !factors.empty())
                states = {compute(op::fma, n.type, {factors[0], factors[1], states[0]})};
            else
                std::ranges::transform(steps.step, states.begin(), rewriter(k_, operands));
        });
        spelling_out_.pop_back();
        return states[how.component];
    }

    void lower_op(loop& made, const accumulation_inputs& inputs) {
        for (std::size_t i = 0; i < inputs.start.size(); ++i) {
            made.start.push_back(lower(inputs.start[i], {}));
            made.step.push_back(lower(inputs.step[i], {}));
            made.merge.push_back(lower(inputs.merge[i], {}));
        }
        if (made.how.traced())
            return;
        const dtype type = made.source->type;
        const bool keeps_sign_of_zero =
            made.how.is_scan() && made.how.builtin == op::add && is_floating(type);
        made.start = {
            constant(keeps_sign_of_zero ? scalar(-0.0) : identity_of(made.how.builtin, type), type)};
        made.step = made.merge = {
            compute(made.how.builtin, type,
                    {k_.intern({opcode::placeholder, type, 0}), k_.intern({opcode::placeholder, type, 1})})};
    }

    value_id intern_loop(loop made, variable_set context) {
        value v{.code = opcode::loop, .immediate = std::ssize(k_.loops), .depends = context};
        for (const value_list* part : {&made.elements, &made.start, &made.step, &made.merge, &made.carry})
            v.operands.insert(v.operands.end(), part->begin(), part->end());
        if (made.count)
            v.operands.push_back(*made.count);
        made.states = {made.source};
        for (loop& other : k_.loops)
            if (const value& known = k_.values[other.self];
                known.operands == v.operands && known.depends == context &&
                other.variables == made.variables && other.how.is == made.how.is &&
                other.how.order == made.how.order && other.how.chunk == made.how.chunk &&
                other.how.axes == made.how.axes &&
                std::ranges::equal(other.source->inputs, made.source->inputs, {}, &term::get, &term::get)) {
                other.states.push_back(made.source);
                return other.self;
            }
        made.self = k_.intern(std::move(v));
        return k_.loops.emplace_back(std::move(made)).self;
    }

    value_id lower(const node& n, const prim::repeat& how, const point& at) {
        if (how.stride != 0 || (depends(at) & on_placeholders) != 0)
            return blocked(n, "it is a loop that this kernel cannot run");
        const state_at wanted{how.component, at};
        const auto holds_it = [&](const carrier& c) {
            return same_loop(*c.source, n) && c.around == step_around(n) && depends(c.at) == depends(at) &&
                   std::ranges::count(c.elements, wanted) != 0;
        };
        auto found = std::ranges::find_if(closed_, holds_it);
        if (found == closed_.end()) {
            carrier made = carry(n, wanted);
            if (made.failed)
                return blocked(n, "it is a loop whose elements need one another");
            found = closed_.insert(closed_.end(), std::move(made));
        }
        k_.loops[k_.values[found->self].immediate].states.push_back(&n);
        const auto place = std::ranges::find(found->elements, wanted) - found->elements.begin();
        return k_.intern({opcode::state, n.type, place, {found->self}});
    }

    /// Adds the loop of a repeat, unless an element turns out to need others that are far from it.
    carrier carry(const node& n, const state_at& wanted) {
        const loop_parts parts = loop_of(n);
        // The count is no part of the plan, so the cost model can only guess.
        const std::int64_t usual_steps = !parts.count.shape().empty() || n.symbolic ? 16
                                         : parts.condition                          ? 64
                                                                                    : 256;
        const variable step = private_variable(1, usual_steps);
        const variable_set enclosing = n.symbolic ? carrier_around(n)->enclosing : 0;
        carrier c{&n, wanted.at, step, step_around(n), enclosing | bit(step)};
        loop made{&n, {.order = ordering::sequential}, {step}};
        made.count = lower_operand(parts.count, c.at);
        made.counter = counter_of(c);
        // The other states of its shape come along, since whatever wants one is likely to want them too.
        for (std::size_t i = 0; i < parts.start.size(); ++i)
            if (parts.shape_of(i) == n.shape)
                c.elements.push_back({i, c.at});

        open_.push_back(&c);
        if (parts.condition)
            made.condition = lower_operand(*parts.condition, c.at);
        for (std::size_t i = 0; i < c.elements.size() && !c.failed; ++i) {
            const state_at each = c.elements[i];
            made.carried.push_back(carried(c, each, parts.start[each.state].type()));
            made.step.push_back(lower_operand(parts.next[each.state], each.at));
            for (const term& mask : {parts.count, parts.condition.value_or(parts.count)})
                c.failed |= broadcast_point(each.at, mask.shape()) != broadcast_point(c.at, mask.shape());
        }
        open_.pop_back();
        if (c.failed)
            return c;
        for (const state_at& each : c.elements)
            made.start.push_back(lower_operand(parts.start[each.state], each.at));

        value v{.code = opcode::loop, .immediate = std::ssize(k_.loops)};
        v.depends = depends(c.at) | enclosing;
        for (const value_list& part :
             {made.start, made.step, value_list{*made.count, made.condition.value_or(*made.count)}})
            v.operands.insert(v.operands.end(), part.begin(), part.end());
        c.self = made.self = k_.intern(std::move(v));
        k_.loops.push_back(std::move(made));
        return c;
    }

    value_id counter_of(const carrier& c) {
        return k_.intern({.code = opcode::carried,
                          .type = c.source->input(0).type,
                          .immediate = -1,
                          .depends = bit(c.step)});
    }

    value_id carried(carrier& c, const state_at& element, dtype type) {
        constexpr std::size_t most_of_each_state = 20;
        const auto place = std::ranges::find(c.elements, element) - c.elements.begin();
        if (place == std::ssize(c.elements)) {
            const auto is_near = [&](const affine& index) {
                return index.terms.empty() || std::ranges::count(c.at, index) != 0;
            };
            c.elements.push_back(element);
            c.failed |= !std::ranges::all_of(element.at, is_near) ||
                        c.elements.size() > most_of_each_state * c.source->as<prim::repeat>()->states;
        }
        const variable_set on = depends(element.at) | c.enclosing;
        return k_.intern({.code = opcode::carried, .type = type, .immediate = place, .depends = on});
    }

    /// The innermost repeat whose placeholders `n` depends on; null if there is none.
    [[nodiscard]] carrier* carrier_around(const node& n) const {
        for (auto c = open_.rbegin(); c != open_.rend(); ++c)
            if (n.depends_on((*c)->source->as<prim::repeat>()->level))
                return *c;
        return nullptr;
    }

    [[nodiscard]] variable step_around(const node& n) const {
        const carrier* c = carrier_around(n);
        return c != nullptr ? c->step : no_variable;
    }

    [[nodiscard]] variable_set depends(const point& at) const {
        variable_set all = 0;
        for (const affine& index : at)
            all |= k_.depends(index);
        return all;
    }

    void note_if_backwards(const prim::accumulate& how, point at, std::size_t axis, std::int64_t extent) {
        at[axis] = affine{extent - 1}.add(at[axis], -1);
        if (how.order == ordering::sequential && how.chunk == 0 && walks_alone(at, axis, extent))
            read_backwards_ |= output_axis(at[axis]);
    }

    /// As a bit.
    [[nodiscard]] unsigned output_axis(const affine& index) const {
        return 1U << (std::ranges::find(output_at_, index) - output_at_.begin());
    }

    /// Whether the index of `axis` is one whole variable of the output that no other index uses.
    [[nodiscard]] bool walks_alone(const point& at, std::size_t axis, std::int64_t extent) const {
        const auto is_index = [&](variable v) { return at[axis] == affine::of(v) && k_.extent(v) == extent; };
        const auto uses_it = [&](const affine& index) {
            return (k_.depends(index) & k_.depends(at[axis])) != 0;
        };
        return std::ranges::any_of(k_.outer, is_index) && std::ranges::count_if(at, uses_it) == 1;
    }

    /// Gives the kernel the parts that a scan was cut into, unless it has others.
    bool use_parts(const prim::accumulate& how, std::int64_t extent) {
        const std::int64_t parts = ceil_div(extent, how.chunk);
        if (k_.part == no_variable) {
            k_.part = new_variable(parts);
            k_.chunk = how.chunk;
            chained_ = how.chained;
        }
        return k_.chunk == how.chunk && chained_ == how.chained && k_.extent(k_.part) == parts &&
               std::ranges::count(k_.outer, k_.part) == 0;
    }

    /// The parts of a reduction are an axis of its result, so it can only be what the kernel stores.
    bool use_parts(const node& n, const point& at) {
        const auto& how = std::get<prim::accumulate>(n.is);
        const auto is_like = [&](const node* root) {
            const auto* other = root->as<prim::accumulate>();
            return other != nullptr && other->chunk == how.chunk && other->axes == how.axes &&
                   other->is == how.is;
        };
        const affine& part = at[std::countr_zero(how.axes)];
        if (std::ranges::count(roots_, &n) == 0 || !std::ranges::all_of(roots_, is_like) ||
            part.terms.empty())
            return false;
        k_.part = part.terms[0].atom;
        k_.chunk = how.chunk;
        return true;
    }

    variable new_variable(std::int64_t extent, std::int64_t usual_extent = 0) {
        const variable v = k_.add_variable(extent, usual_extent);
        if (v == no_variable)
            throw over_budget{};
        return v;
    }

    // Loops reuse variables where they can. Siblings then share their loads, and a row that is read by a
    // reduction and again by the store is the same values both times.
    variable free_variable(std::int64_t extent, variable_set taken) {
        for (variable v = 0; v < k_.variable_count; ++v)
            if (k_.extent(v) == extent && ((taken | private_) & bit(v)) == 0 && v != k_.part)
                return v;
        return new_variable(extent);
    }

    /// One that no other loop reuses.
    variable private_variable(std::int64_t limit, std::int64_t usual_count) {
        const variable v = new_variable(limit, usual_count);
        private_ |= bit(v);
        return v;
    }

    struct position_at {
        affine index;
        std::optional<value_id> valid;
    };

    position_at checked_position(value_id position, std::int64_t limit, bool may_be_bad) {
        std::optional<value_id> valid;
        const dtype type = k_.values[position].type;
        if (may_be_bad) {
            valid = compute(op::greater_equal, dtype::b8, {position, constant(0, type)});
            position = compute(op::maximum, type, {position, constant(0, type)});
        }
        return {as_index(k_, position, limit), valid};
    }

    // A remainder is written as flat - n * (flat / n). When the axes turn out to be contiguous in memory, the
    // quotients cancel in the address and no division is left.
    point unravel(const affine& flat, const dims& shape) {
        const dims strides = row_major_strides(shape);
        const std::int64_t count = element_count(shape);
        point at(shape.size());
        affine above;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] == 1)
                continue;
            const affine here = divided(k_, flat, strides[axis], count / strides[axis]);
            at[axis] = affine(here).add(above, -shape[axis]);
            above = here;
        }
        return at;
    }

    /// What varies from step to step cannot be stored, so its whole loop is in the way.
    value_id blocked(const node& n, std::string_view why) {
        const node* whole = &n;
        for (auto c = open_.rbegin(); whole->symbolic; ++c)
            whole = (*c)->source;
        out_.obstacles.push_back({whole, why});
        return constant(0, n.type);
    }

    value_id compute(op operation, dtype type, value_list operands) {
        return detail::compute(k_, operation, type, std::move(operands));
    }
    value_id choose(value_id condition, value_id a, value_id b) {
        return compute(op::select, k_.values[a].type, {condition, a, b});
    }
    value_id converted(value_id id, dtype type) {
        return k_.values[id].type == type ? id : compute(op::cast, type, {id});
    }
    value_id constant(scalar number, dtype type) {
        return k_.intern({opcode::constant, type, static_cast<std::int64_t>(convert(number, type).bits)});
    }
    value_id extent(std::int64_t count, dtype type) { return k_.intern({opcode::extent, type, count}); }

    lowering& out_;
    kernel& k_;
    const substitutions& known_;
    const lowering_rules& rules_;
    small_vector<const node*> roots_;
    struct instance {
        point at;
        variable within; ///< the step of the innermost repeat that it depends on
        value_id id;
    };
    std::unordered_map<const node*, std::vector<instance>> instances_;
    std::vector<carrier*> open_; ///< from the outermost
    std::vector<carrier> closed_;
    point output_at_;
    unsigned read_forwards_ = 0;
    unsigned read_backwards_ = 0;
    std::vector<const node*> first_seen_;
    std::vector<const node*> whole_operands_;
    std::vector<const node*> spelling_out_; ///< short reductions, from the outermost
    std::vector<std::pair<dims, point>>
        elements_at_; ///< the shape and the index of the elements of each loop
    std::size_t visits_ = 0;
    variable_set private_ = 0;
    bool chained_ = false;
};

lowering lower(std::span<const write> writes, scatter_method method, const lowering_rules& rules,
               walk& axes) {
    lowering out;
    lowerer worker(out, rules);
    try {
        worker.run(writes, method, axes);
    } catch (const over_budget&) {
        if (const node* repeated = worker.most_repeated(); repeated != nullptr && out.obstacles.empty())
            out.obstacles.push_back({repeated, "it is read at too many different indices"});
        out.too_large = out.obstacles.empty();
        out.outgrew = true;
        return out;
    }
    if (worker.better_backwards != 0 && axes.backwards == 0 && !writes[0].updates_only) {
        axes.backwards = worker.better_backwards;
        return lower(writes, method, rules, axes);
    }
    if (out.obstacles.empty())
        out.obstacles = place_loops(out.result);
    if (!out.obstacles.empty())
        return out;
    merge_variables(out.result);
    // Each round of passes computes its elements afresh, so a long series of them is quadratic in size.
    std::size_t written = 0;
    for (const value_list& round : out.result.rounds())
        written += out.result.cone(round).size();
    out.too_large = written > most_values && out.result.rounds().size() > 1;
    return out;
}

/// The shape that a vector was flattened from, if a CPU's lanes would each have to find their row in it.
dims unflattened(const kernel& k, const dims& domain, const device_profile& profile) {
    if (profile.gpu || domain.size() != 1 || domain[0] < profile.large_work || !k.loops.empty())
        return {};
    std::set<std::int64_t, std::greater<>> strides;
    for (const value_id id : k.cone(k.roots()))
        if (const value& v = k.values[id];
            v.code == opcode::quotient && v.at == affine::of(k.outer[0]) && v.immediate >= small_extent)
            strides.insert(v.immediate);
    dims shape = domain;
    for (const std::int64_t stride : strides)
        if (shape.size() < max_rank && shape.back() % stride == 0) {
            shape[shape.size() - 1] /= stride;
            shape.push_back(stride);
        }
    return shape.size() > 1 ? shape : dims{};
}

} // namespace

const node& substitutions::resolve(const node& n) const {
    const node& earlier = earlier_ != nullptr ? earlier_->resolve(n) : n;
    const auto found = map_.find(&earlier);
    return found == map_.end() ? earlier : resolve(*found->second.replacement.get());
}

std::vector<const node*> values_of(std::span<const write> writes) {
    std::vector<const node*> values;
    for (const write& w : writes)
        values.push_back(w.value.get());
    return values;
}

term load_of(const destination& from, const term& like) {
    return make_node(prim::load{from.buffer, from.offset, from.strides}, like.type(), like.shape());
}

dims domain_of(const write& w) {
    const node& n = *w.value.get();
    return w.updates_only ? broadcast_shapes({&n.inputs[1], 2}, "scatter") : n.shape;
}

lowering lower(std::span<const write> writes, scatter_method method, const lowering_rules& rules) {
    walk axes;
    lowering plain = lower(writes, method, rules, axes);
    if (!plain.obstacles.empty() || plain.too_large || writes[0].updates_only || writes.back().in_pass ||
        writes.back().is_early)
        return plain;
    axes.spelled_out = short_axes(plain.result, domain_of(writes[0]), rules.profile);
    axes.as_shape = unflattened(plain.result, domain_of(writes[0]), rules.profile);
    if (axes.spelled_out == 0 && axes.as_shape.empty())
        return plain;
    lowering better = lower(writes, method, rules, axes);
    return better.obstacles.empty() && !better.too_large ? std::move(better) : std::move(plain);
}

} // namespace fusel::detail
