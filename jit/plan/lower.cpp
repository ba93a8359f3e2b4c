#include "plan/lower.hpp"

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
    return !n.symbolic && (n.as<prim::elementwise>() != nullptr || n.as<prim::accumulate>() != nullptr ||
                           n.as<prim::gather>() != nullptr);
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

class lowerer {
public:
    lowerer(lowering& out, const lowering_rules& rules)
        : out_(out), k_(out.result), known_(rules.known), rules_(rules) {}

    /// The `spelled_out` axes, a bit for each, get no variable: each point computes all their elements.
    void run(std::span<const write> writes, scatter_method method, unsigned spelled_out) {
        k_.scatter = method;
        k_.moving = rules_.moving;
        const dims domain = domain_of(writes[0]);
        point at;
        for (std::size_t axis = 0; axis < domain.size(); ++axis) {
            const bool has_variable = domain[axis] != 1 && (spelled_out >> axis & 1) == 0;
            if (has_variable)
                k_.outer.push_back(new_variable(domain[axis]));
            at.push_back(has_variable ? affine::of(k_.outer.back()) : affine{});
        }
        const auto riders = std::ranges::find(writes, true, &write::in_pass);
        const std::span<const write> own(writes.begin(), riders);
        for (const write& w : own)
            roots_.push_back(w.value.get());
        for_each_index(at, domain, spelled_out, [&] {
            for (const write& w : own)
                k_.stores.push_back(w.updates_only ? update_at(w, at) : store_at(w, at));
        });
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
                for (const auto& [where, id] : instances_.at(n))
                    ids.push_back(id);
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
        if (spelling_out_.size() > 1) // its results are fewer than those of any node in it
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
        for (const auto& [where, id] : instances)
            if (where == at)
                return id;
        const bool explodes = instances.size() >= many_indices && is_worth_storing(n);
        if (k_.values.size() > (explodes ? most_values_at_many_indices : most_values) ||
            ++visits_ > 8 * most_values)
            throw over_budget{};
        const value_id id = std::visit([&](const auto& is) { return lower(n, is, at); }, n.is);
        instances.emplace_back(at, id);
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
    value_id lower(const node& n, const prim::placeholder& is, const point&) {
        return k_.intern({opcode::placeholder, n.type, is.position});
    }
    static value_id lower(const node&, const prim::call&, const point&) {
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
        variable_set context = 0;
        for (const affine& index : at)
            context |= k_.depends(index);
        if ((context & on_placeholders) != 0)
            return blocked(n, "the op of another reduction reads it");

        if (is_short_reduction(n, rules_.profile))
            return spelled_out(n, how, at);

        loop made{&n, how, {}};
        point source = at;
        if (how.is_scan()) {
            const auto axis = static_cast<std::size_t>(std::countr_zero(how.axes));
            if (shape[axis] != 1 &&
                !(walks_alone(at, axis, shape[axis]) && (how.chunk == 0 || use_parts(how, shape[axis]))))
                return blocked(n, "it is a scan that is not read in its own order");
            if (shape[axis] != 1)
                made.variables.push_back(at[axis].terms[0].atom);
            point carry_at = at;
            carry_at[axis] = affine::of(k_.part);
            for (const term& carry : inputs.carry)
                made.carry.push_back(lower(carry, carry_at));
            context |= how.chunk != 0 ? bit(k_.part) : 0;
        } else {
            if (how.chunk != 0 && !use_parts(n, at))
                return blocked(n, "it holds the partial results of a long reduction");
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                if (how.covers(axis) && shape[axis] != 1)
                    made.variables.push_back(
                        how.usual_count != 0 ? bounded_variable(how.usual_count)
                                             : free_variable(shape[axis], context | set_of(made.variables)));
                if (how.covers(axis))
                    source[axis] = shape[axis] == 1 ? affine{} : affine::of(made.variables.back());
            }
        }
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

    variable new_variable(std::int64_t extent) {
        const variable v = k_.add_variable(extent);
        if (v == no_variable)
            throw over_budget{};
        return v;
    }

    // Loops reuse variables where they can. Siblings then share their loads, and a row that is read by a
    // reduction and again by the store is the same values both times.
    variable free_variable(std::int64_t extent, variable_set taken) {
        for (variable v = 0; v < k_.variable_count; ++v)
            if (k_.extent(v) == extent && ((taken | bounded_) & bit(v)) == 0 && v != k_.part)
                return v;
        return new_variable(extent);
    }

    variable bounded_variable(std::int64_t usual_count) {
        const variable v = new_variable(usual_count);
        bounded_ |= bit(v);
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

    value_id blocked(const node& n, std::string_view why) {
        out_.obstacles.push_back({&n, why});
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
    std::unordered_map<const node*, std::vector<std::pair<point, value_id>>> instances_;
    std::vector<const node*> first_seen_;
    std::vector<const node*> spelling_out_; ///< short reductions, from the outermost
    std::vector<std::pair<dims, point>>
        elements_at_; ///< the shape and the index of the elements of each loop
    std::size_t visits_ = 0;
    variable_set bounded_ = 0;
    bool chained_ = false;
};

lowering lower(std::span<const write> writes, scatter_method method, const lowering_rules& rules,
               unsigned spelled_out) {
    lowering out;
    lowerer worker(out, rules);
    try {
        worker.run(writes, method, spelled_out);
    } catch (const over_budget&) {
        if (const node* repeated = worker.most_repeated(); repeated != nullptr && out.obstacles.empty())
            out.obstacles.push_back({repeated, "it is read at too many different indices"});
        out.too_large = out.obstacles.empty();
        return out;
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

} // namespace

const node& substitutions::resolve(const node& n) const {
    const node& earlier = earlier_ != nullptr ? earlier_->resolve(n) : n;
    const auto found = map_.find(&earlier);
    return found == map_.end() ? earlier : resolve(*found->second.replacement.get());
}

term load_of(const destination& from, const term& like) {
    return make_node(prim::load{from.buffer, from.offset, from.strides}, like.type(), like.shape());
}

dims domain_of(const write& w) {
    const node& n = *w.value.get();
    return w.updates_only ? broadcast_shapes({&n.inputs[1], 2}, "scatter") : n.shape;
}

lowering lower(std::span<const write> writes, scatter_method method, const lowering_rules& rules) {
    lowering plain = lower(writes, method, rules, 0);
    if (!plain.obstacles.empty() || plain.too_large || writes[0].updates_only || writes.back().in_pass)
        return plain;
    const unsigned axes = short_axes(plain.result, domain_of(writes[0]), rules.profile);
    if (axes == 0)
        return plain;
    lowering spelled_out = lower(writes, method, rules, axes);
    return spelled_out.obstacles.empty() && !spelled_out.too_large ? std::move(spelled_out)
                                                                   : std::move(plain);
}

} // namespace fusel::detail
