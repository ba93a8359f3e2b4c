// The passages that a whole program is made of, and how they are put together.
#include "writer.hpp"

#include "../data.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fuzz::whole {
namespace {

using fusel::index_mode;
using oracle::reduction;

/// No passage is added to a block once the program has this many statements.
constexpr int enough_statements = 6;

block passage(writer& w);

void append(block& steps, const block& more) {
    steps.insert(steps.end(), more.begin(), more.end());
}

int64_t any_axis(writer& w) {
    return static_cast<int64_t>(w.d.below(w.shape.size()));
}

/// A field with subscripts along just one axis.
field along(const writer& w, const field& whole, int64_t axis, const subscript& which) {
    std::vector<subscript> subscripts(w.shape.size());
    subscripts[axis] = which;
    return {whole.at.through(subscripted(subscripts)), whole.type};
}

field any_target(writer& w) {
    return w.d.pick(w.fields);
}

/// Two or three different fields, if there are that many.
std::vector<field> some_targets(writer& w, std::size_t count) {
    std::vector<field> chosen = w.d.shuffled(w.fields);
    chosen.resize(std::min(count, chosen.size()));
    return chosen;
}

/// `value` is of the program's type.
step assign(writer& w, const field& target, const formula& value) {
    ++w.statements;
    const bool is_scalar = !value.source && value.operands.empty();
    if (target.type == w.type)
        return {action::assign, {target.at}, {value}};
    if (target.type == dtype::b8)
        return {
            action::assign, {target.at}, {is_scalar ? integer(1) : apply(op::greater, value, integer(1))}};
    return {action::assign, {target.at}, {is_scalar ? integer(3) : cast(value, target.type)}};
}

/// The same, to a whole field, which the next statements are then likely to read.
step update(writer& w, const field& target, const formula& value) {
    w.last_written = target;
    return assign(w, target, value);
}

/// Mixes `value`, which broadcasts, into some field.
step absorb(writer& w, const formula& value) {
    const field target = any_target(w);
    return update(w, target, mix(w, value_of(w, w.d.chance(70) ? target : any_source(w)), value));
}

field temporary(writer& w) {
    return {declare(w, w.type), w.type};
}

/// A temporary mostly dies, but may be kept to the end of the program.
void finish_with(writer& w, const field& temporary, block& steps) {
    if (w.d.chance(70))
        steps.push_back({action::destroy, {temporary.at}});
    else
        w.results.push_back(temporary.at);
}

/// Brings a sum of `count` summable terms back to the size of one element.
formula averaged(const writer& w, const formula& sum, int64_t count) {
    return is_floating(w.type) ? sum * multiple(1, 1.0 / static_cast<double>(16 * count)) : cast(sum, w.type);
}

/// Writes a block with `extra` as one more field.
block with_field(writer& w, const field& extra, const std::function<block()>& write) {
    w.fields.push_back(extra);
    w.last_written = extra;
    block steps = write();
    std::erase_if(w.fields, [&](const field& f) { return f.at.variable == extra.at.variable; });
    w.last_written.reset();
    return steps;
}

/// A loop of `count` steps, which is at most `most`.
step loop_of(writer& w, number count, int64_t most,
             const std::function<block(const number& counter)>& write) {
    const int64_t outer_steps = std::exchange(w.most_steps, w.most_steps / most);
    const auto outer_windows = w.windows; // those drawn within may use its counter
    w.loops.push_back(most);
    block body = write(number(0, 1, w.loops.size() - 1));
    w.loops.pop_back();
    w.windows = outer_windows;
    w.most_steps = outer_steps;
    return {.does = action::repeat, .count = count, .body = std::move(body)};
}

block passages(writer& w, int most) {
    block steps = passage(w);
    while (--most > 0 && w.statements < enough_statements)
        append(steps, passage(w));
    return steps;
}

// Passages. One that cannot be written where it is gives no steps.

block whole_write(writer& w) {
    const field target = any_target(w);
    if (w.d.chance(8))
        return {update(w, target, addend(w))};
    if (w.d.chance(40))
        return {update(w, target, expression(w, w.shape))};
    return {update(w, target, mix_with_operand(w, value_of(w, target), w.shape))};
}

block partial_write(writer& w) {
    const dims shape = box(w);
    const field whole = any_target(w);
    field target = window(w, whole, shape);
    if (target.at.lenses.empty())
        target = along(w, target, 0, {});
    const formula value = w.d.chance(15)   ? addend(w)
                          : w.d.chance(10) ? operand(w, shape)
                          : w.d.chance(40) ? mix_with_operand(w, value_of(w, target), shape)
                                           : expression(w, shape);
    w.last_written = whole;
    return {assign(w, target, value)};
}

block tied_writes(writer& w) {
    const std::vector<field> targets = some_targets(w, 2);
    if (targets.size() < 2 || std::ranges::any_of(targets, [&](const field& f) {
            return w.program.variables[f.at.variable].is_view;
        }))
        return {};
    const dims shape = w.d.chance(60) ? w.shape : box(w);
    step both{action::assign};
    for (const field& whole : targets) {
        // Windows on one array might overlap.
        const bool is_cut = shape != w.shape && targets[0].at.variable != targets[1].at.variable;
        const field target = is_cut ? window(w, whole, shape) : whole;
        const step one = assign(w, target, expression(w, is_cut ? shape : w.shape));
        both.places.push_back(one.places[0]);
        both.values.push_back(one.values[0]);
    }
    return {both};
}

bool can_swap(const writer& w, const field& a, const field& b) {
    return a.type == b.type && w.program.is_array(a.at) && w.program.is_array(b.at);
}

/// `to` gets the elements of `from`, which keeps its shape.
block hand_over(writer& w, const field& to, const field& from) {
    if (!can_swap(w, to, from) || w.d.chance(20))
        return {update(w, to, value_of(w, from))};
    if (w.d.chance(75))
        return {{action::swap, {to.at, from.at}}};
    const place spare = declare(w, to.type);
    return {
        {action::move, {spare, to.at}}, {action::move, {to.at, from.at}}, {action::move, {from.at, spare}}};
}

block rotation(writer& w, const std::vector<field>& fields) {
    block steps;
    for (std::size_t i = 1; i < fields.size(); ++i)
        append(steps, hand_over(w, fields[i - 1], fields[i]));
    return steps;
}

block exchange(writer& w) {
    return rotation(w, some_targets(w, w.d.pick({2, 2, 3})));
}

/// `a = eval(e)` or `a = from_host(...)`.
block replacement(writer& w) {
    const field target = any_target(w);
    if (!w.program.is_array(target.at))
        return {};
    if (w.d.chance(25))
        return {{.does = action::upload,
                 .places = {target.at},
                 .contents = std::make_shared<oracle::array>(random_contents(w, target.type, w.shape))}};
    const field fresh{declare(w, target.type), target.type};
    return {assign(w, fresh, expression(w, w.shape)), {action::move, {target.at, fresh.at}}};
}

block short_life(writer& w) {
    const field brief = temporary(w);
    block steps{assign(w, brief, expression(w, w.shape))};
    append(steps, with_field(w, brief, [&] {
               return w.d.chance(50) ? block{absorb(w, load(brief.at))} : passages(w, 2);
           }));
    finish_with(w, brief, steps);
    return steps;
}

/// A named view follows the elements through swaps, and keeps them when their array is gone.
block kept_view(writer& w) {
    const field owner = w.d.chance(30) ? temporary(w) : any_target(w);
    const bool is_orphan =
        std::ranges::count(w.fields, owner.at.variable, [](const field& f) { return f.at.variable; }) == 0;
    const field view{declare(w, owner.type, true), owner.type};
    block steps;
    if (is_orphan)
        steps.push_back(assign(w, owner, expression(w, w.shape)));
    steps.push_back({action::keep_view, {view.at, window(w, owner, w.shape).at}});
    if (is_orphan)
        steps.push_back({action::destroy, {owner.at}});
    append(steps, with_field(w, view, [&] { return passages(w, 2); }));
    steps.push_back(absorb(w, value_of(w, view)));
    steps.push_back({action::destroy, {view.at}});
    return steps;
}

block change_of_shape(writer& w) {
    const field changing = temporary(w);
    const int64_t rows = w.shape[0];
    const int64_t extra = w.d.between(1, rows);
    block steps{assign(w, changing, expression(w, oracle::changed(w.shape, 0, extra)))};
    steps.push_back(assign(w, changing, concatenate(load(changing.at), value_of(w, any_source(w)))));
    const number first = position(w, extra - 1);
    const field rest = along(w, changing, 0, range(first, first + rows));
    if (w.d.chance(50))
        steps.push_back(assign(w, changing, load(rest.at)));
    steps.push_back(absorb(w, load(steps.size() == 3 ? changing.at : rest.at)));
    finish_with(w, changing, steps);
    return steps;
}

/// The inside of a field, within `margins` of its border, moved along one axis.
field inside(const writer& w, const field& whole, const dims& margins, int64_t axis = 0, int64_t by = 0) {
    std::vector<subscript> subscripts;
    for (const int64_t k : oracle::axes_of(margins.size())) {
        const int64_t moved = k == axis ? by : 0;
        subscripts.push_back(margins[k] == 0 ? subscript{}
                                             : range(margins[k] + moved, w.shape[k] - margins[k] + moved));
    }
    return {whole.at.through(subscripted(subscripts)), whole.type};
}

step boundary(writer& w, const field& whole) {
    const int64_t axis = any_axis(w);
    const int64_t last = w.shape[axis] - 1;
    const int64_t edge = w.d.pick({int64_t{0}, last});
    const field copied = along(w, whole, axis, index(w.d.pick({int64_t{1}, last - 1})));
    const formula value = w.d.chance(35)   ? addend(w)
                          : w.d.chance(70) ? value_of(w, copied)
                                           : value_of(w, copied) * factor(w);
    return assign(w, along(w, whole, axis, index(edge)), value);
}

block stencil(writer& w) {
    // The result goes to the last, and then each takes the place of the one before.
    const std::vector<field> levels = some_targets(w, w.d.pick({1, 2, 2, 2, 2, 3}));
    const field& from = levels[levels.size() == 3 ? 1 : 0];
    const bool is_sliced = w.d.chance(65);
    const bool is_periodic = w.d.chance(60);
    dims margins = w.shape;
    for (int64_t& margin : margins)
        margin = std::min<int64_t>((margin - 1) / 2, w.d.pick({0, 1, 1, 1, 1, 2}));
    const int64_t first_axis = any_axis(w);
    margins[first_axis] = std::max<int64_t>(margins[first_axis], 1);

    const auto near = [&](const field& source, int64_t axis, int64_t by) {
        if (is_sliced)
            return value_of(w, inside(w, source, margins, axis, by));
        const formula all = value_of(w, source);
        return by == 0 ? all : is_periodic ? roll(all, by, axis) : shift(all, by, axis);
    };
    const auto sweep = [&](const field& to, const field& source) {
        const formula before = near(source, first_axis, -1);
        const int64_t axis = w.d.chance(40) ? first_axis : any_axis(w);
        const int64_t by = w.d.chance(80) ? margins[axis] : -margins[axis];
        formula value = mix(w, before, near(source, axis, by));
        if (levels.size() == 3 || w.d.chance(40))
            value = mix(w, value, near(levels.size() == 3 ? levels[0] : any_source(w), 0, 0));
        block steps{assign(w, is_sliced ? inside(w, to, margins) : to, value)};
        for (int left = w.d.pick({0, 0, 1, 1, 2}); left > 0; --left)
            steps.push_back(boundary(w, to));
        w.last_written = to;
        return steps;
    };
    block steps = sweep(levels.back(), from);
    append(steps, levels.size() == 2 && w.d.chance(35) ? sweep(levels[0], levels[1]) : rotation(w, levels));
    return steps;
}

block moving_roll(writer& w) {
    const int64_t axis = any_axis(w);
    const number by = position(w, w.shape[axis]) + -2;
    const formula source = value_of(w, any_source(w));
    return {absorb(w, w.d.chance(60) ? roll(source, by, axis) : shift(source, by, axis))};
}

block reduction_and_use(writer& w) {
    const std::optional<int64_t> axis = w.d.chance(30) ? std::optional(any_axis(w)) : std::nullopt;
    const int64_t count = axis ? w.shape[*axis] : oracle::size_of(w.shape);
    const formula terms = w.d.chance(60) ? value_of(w, any_source(w)) : expression(w, w.shape);
    const bool is_sum = w.d.chance(70);
    const formula reduced = !is_sum          ? reduce(w.d.pick({reduction::min, reduction::max}), terms, axis)
                            : w.d.chance(85) ? reduce(reduction::sum, summable(w, terms), axis)
                                             : reduce(reduction::sum, terms, axis);
    const auto scaled = [&](const formula& value) { return is_sum ? averaged(w, value, count) : value; };
    if (w.d.chance(15))
        return {absorb(w, scaled(reduced))};
    const field result = temporary(w);
    block steps{assign(w, result, w.type == dtype::f16 ? scaled(reduced) : reduced)};
    if (w.d.chance(30))
        append(steps, passage(w));
    steps.push_back(absorb(w, w.type == dtype::f16 ? load(result.at) : scaled(load(result.at))));
    finish_with(w, result, steps);
    return steps;
}

/// `count` indices into the first axis, with any statement that makes them. Some may be bad, or go bad in a
/// loop.
formula indices(writer& w, int64_t count, block& steps) {
    const int64_t rows = w.shape[0];
    const dtype type = w.d.pick({dtype::i32, dtype::i64});
    oracle::array contents = random_integers(w.details, type, count, -rows, rows - 1);
    const bool is_bad = w.has_bad_indices && w.d.chance(75);
    const bool goes_bad = is_bad && !w.loops.empty() && w.d.chance(60);
    if (is_bad)
        w.details.pick(contents.cells) =
            oracle::exactly(type, goes_bad ? rows - 1 : w.details.pick({rows, -rows - 1, 1000 * rows}));
    const place list = given(w, type, std::move(contents));
    if (goes_bad) {
        number late(0, 1, w.loops.size() - 1);
        late.divisor = 1 + static_cast<int64_t>(w.details.below(w.loops.back()));
        return load(list) + integer(late);
    }
    if (!is_bad && w.d.chance(30)) {
        ++w.statements;
        steps.push_back(
            {action::assign, {list}, {apply(op::mod, load(list) * integer(3) + integer(1), integer(rows))}});
    }
    return load(list);
}

index_mode any_mode(writer& w) {
    return w.has_bad_indices || w.d.chance(60) ? index_mode::raise
                                               : w.d.pick({index_mode::wrap, index_mode::clip});
}

step on_own_line(writer& w, step s) {
    s.line = 1 + w.lines++ % (line_count - 1);
    return s;
}

block gather(writer& w) {
    block steps;
    const formula which = indices(w, w.shape[0], steps);
    const index_mode mode = any_mode(w);
    const formula taken = take(value_of(w, any_source(w)), which, mode);
    if (w.d.chance(50)) {
        const field target = any_target(w);
        steps.push_back(on_own_line(w, update(w, target, taken + addend(w))));
        return steps;
    }
    // What follows may use all of it, a part of it, or nothing.
    const field result = temporary(w);
    steps.push_back(on_own_line(w, assign(w, result, taken)));
    if (w.d.chance(60))
        append(steps, with_field(w, result, [&] { return partial_write(w); }));
    finish_with(w, result, steps);
    return steps;
}

block scattering(writer& w) {
    block steps;
    const int64_t count = w.d.between(1, w.shape[0]);
    const formula which = indices(w, count, steps);
    const index_mode mode = any_mode(w);
    const formula values = operand(w, oracle::changed(w.shape, 0, count));
    const oracle::update how = w.d.pick({oracle::update::replace, oracle::update::replace,
                                         oracle::update::add, oracle::update::add, oracle::update::max});
    if (how != oracle::update::add || !is_floating(w.type)) {
        const field target = any_target(w);
        steps.push_back(
            on_own_line(w, update(w, target, scatter(how, value_of(w, target), which, values, mode))));
        return steps;
    }
    const dtype type = computed_type(w.type);
    const place sums = given(w, type, random_array(w.details, type, w.shape, flavour::small));
    w.statements += 2;
    if (w.d.chance(70))
        steps.push_back({action::assign, {sums}, {integer(0)}});
    steps.push_back(on_own_line(
        w, {action::assign, {sums}, {scatter(how, load(sums), which, summable(w, values), mode)}}));
    steps.push_back(absorb(w, averaged(w, load(sums), 2)));
    return steps;
}

block sort_or_scan(writer& w) {
    const int64_t axis = any_axis(w);
    const formula source = value_of(w, any_source(w));
    const field target = any_target(w);
    return {update(w, target,
                   w.d.chance(50) ? sort(source, axis)
                                  : averaged(w, cumsum(summable(w, source), axis), w.shape[axis]))};
}

/// A copy that outlives the step that made it.
block snapshot(writer& w) {
    const field kept = temporary(w);
    w.results.push_back(kept.at);
    return {assign(w, kept, value_of(w, any_source(w)))};
}

/// `history(i) = ...`
block history(writer& w) {
    if (w.loops.empty())
        return {};
    const dims entry = w.d.chance(50) ? dims() : box(w);
    const formula value = entry.empty() && w.d.chance(50)
                              ? reduce(reduction::max, value_of(w, any_source(w)), {})
                              : expression(w, entry);
    const std::size_t axis = w.d.chance(75) ? 0 : entry.size();
    const place record =
        given(w, w.type, random_contents(w, w.type, oracle::spliced(entry, axis, 0, w.loops.back())));
    w.results.push_back(record);
    std::vector<subscript> subscripts(entry.size() + 1);
    subscripts[axis] = index(number(0, 1, w.loops.size() - 1));
    return {assign(w, {record.through(subscripted(subscripts)), w.type}, value)};
}

block interruption(writer& w) {
    if (w.d.chance(35))
        return {{w.d.pick({action::flush, action::flush, action::sync})}};
    const field source = any_source(w);
    const formula value = w.d.chance(60)   ? load(source.at)
                          : w.d.chance(50) ? load(window(w, source, box(w)).at)
                                           : reduce(reduction::max, load(source.at), {});
    return {{action::read, {}, {value}}};
}

/// On one step of a loop, or on every few.
block now_and_then(writer& w) {
    if (w.loops.empty())
        return {};
    const std::size_t loop = w.d.below(w.loops.size());
    number condition(-static_cast<int64_t>(w.details.below(w.loops[loop])), 1, loop);
    if (w.d.chance(45)) {
        condition.modulus = w.d.pick({2, 3, 5, 10});
        condition.base %= condition.modulus;
    }
    return {{.does = action::when,
             .count = condition,
             .body = w.d.chance(35)   ? interruption(w)
                     : w.d.chance(30) ? snapshot(w)
                                      : passage(w)}};
}

bool can_loop(const writer& w, int64_t steps) {
    return w.loops.size() < counters().size() && steps <= w.most_steps;
}

block time_loop(writer& w) {
    if (!can_loop(w, 3))
        return {};
    const int64_t most =
        w.most_steps > 600
            ? w.most_steps
            : w.d.between(3, w.d.chance(30) ? std::min<int64_t>(w.most_steps, 9) : w.most_steps);
    const int64_t count = most - w.details.between(0, 1);
    const int length = w.d.pick({1, 1, 2, 2, 3});
    const int kind = static_cast<int>(w.d.below(10));
    return {loop_of(w, count, most, [&](const number&) {
        block body = kind < 3 ? stencil(w) : kind < 5 ? whole_write(w) : passage(w);
        for (int left = length - 1; left > 0 && w.statements < enough_statements; --left)
            append(body, kind == 4 ? whole_write(w) : passage(w));
        if (w.d.chance(20))
            append(body, now_and_then(w));
        return body;
    })};
}

/// Each row comes from the one before it, or after it.
block row_sweep(writer& w) {
    const int64_t axis = any_axis(w);
    const int64_t rows = w.shape[axis];
    const int64_t count = std::min<int64_t>(rows - 1, 48);
    if (!can_loop(w, 2))
        return {};
    const bool is_backward = w.d.chance(40);
    const int64_t outer_steps = std::exchange(w.most_steps, 0);
    const step sweep = loop_of(w, count, count, [&](const number& counter) {
        const number before = is_backward ? number(rows - 1, -1, counter.loop) : counter;
        const number row = before + (is_backward ? -1 : 1);
        block body;
        for (const field& target : some_targets(w, w.d.pick({1, 1, 2}))) {
            const field other = w.d.chance(50) ? target : any_source(w);
            const field beside = along(w, other, axis, index(w.d.pick({row, row, before, number(rows / 2)})));
            formula previous = value_of(w, along(w, target, axis, index(before)));
            if (w.shape.size() > 1 && w.d.chance(25))
                previous = roll(previous, 1, 0);
            body.push_back(
                assign(w, along(w, target, axis, index(row)), mix(w, previous, value_of(w, beside))));
            w.last_written = target;
        }
        return body;
    });
    w.most_steps = outer_steps;
    return {sweep};
}

/// Every row is updated from row k: all at once as by Floyd and Warshall, or one by one as by Gauss.
block pivot_sweep(writer& w) {
    const int64_t pivots = std::min({w.shape[0] - 1, w.shape.back(), w.most_steps});
    if (w.shape.size() != 2 || !w.loops.empty() || pivots < 2)
        return {};
    const field matrix = any_target(w);
    const auto at = [&](const std::vector<subscript>& subscripts) {
        return field{matrix.at.through(subscripted(subscripts)), matrix.type};
    };
    const subscript newaxis{subscript::form::newaxis};
    return {loop_of(w, pivots, pivots, [&](const number& k) -> block {
        const formula pivot_row = value_of(w, at({index(k), {}}));
        if (w.d.chance(50)) {
            const formula detour = value_of(w, at({{}, index(k), newaxis})) + pivot_row;
            const formula all = value_of(w, matrix);
            return {update(w, matrix,
                           w.d.chance(40) ? apply(op::minimum, all, detour + integer(4))
                                          : mix(w, all, detour * factor(w)))};
        }
        const int64_t rows = std::min<int64_t>(w.shape[0], 24);
        return {loop_of(w, number(rows - 1, -1, k.loop), rows, [&](const number& j) -> block {
            const field row = at({index(number(rows - 1, -1, j.loop)), {}});
            const formula times =
                w.d.chance(50) ? factor(w) : value_of(w, at({index(number(rows - 1, -1, j.loop)), index(k)}));
            return {assign(w, row,
                           mix(w, value_of(w, row),
                               is_floating(w.type)
                                   ? apply(op::minimum, apply(op::abs, pivot_row * times), integer(2))
                                   : pivot_row * times))};
        })};
    })};
}

/// One window slides over another of the same field, through every alignment.
block sliding_sweep(writer& w) {
    const int64_t axis = any_axis(w);
    const int64_t length = w.d.between(1, w.shape[axis] / 2);
    const int64_t room = w.shape[axis] - length;
    const int64_t count = std::min({room + 1, w.most_steps, int64_t{48}});
    if (count < 3 || !can_loop(w, count))
        return {};
    return {loop_of(w, count, count, [&](const number& counter) -> block {
        const field whole = any_target(w);
        const number met =
            w.d.pick({number(count - 1), number(count / 2), number(count - 1, -1, counter.loop)});
        field target = along(w, whole, axis, range(counter, counter + length));
        field source = along(w, whole, axis, range(met, met + length));
        if (w.d.chance(50))
            std::swap(target, source);
        const formula other =
            w.d.chance(50) ? value_of(w, target) : operand(w, oracle::changed(w.shape, axis, length));
        w.last_written = whole;
        return {assign(w, target, mix(w, value_of(w, source), other))};
    })};
}

/// The fields are handed to another thread and back, or the two work at once and both read one field.
block second_thread(writer& w) {
    if (w.is_on_two_threads)
        return {};
    w.is_on_two_threads = true;
    step both{w.d.pick({action::on_worker, action::on_worker, action::on_newcomer})};
    const auto work = [&] {
        block steps = w.d.chance(40) ? time_loop(w) : block();
        append(steps, steps.empty() ? passages(w, 2) : block());
        append(steps, w.d.chance(25) ? interruption(w) : block());
        return steps;
    };
    const bool has_view =
        std::ranges::any_of(w.fields, [&](const field& f) { return !w.program.is_array(f.at); });
    // Who is told of a bad index would be a race.
    if (w.has_bad_indices || has_view || w.d.chance(50)) {
        both.body = work();
    } else {
        const std::vector<field> all = w.fields;
        std::vector<field> own = w.d.shuffled(all);
        w.inputs.push_back(own.back());
        own.pop_back();
        w.fields = {new_field(w, w.type), new_field(w, w.type)};
        w.last_written.reset();
        both.body = work();
        const field theirs = w.fields[0];
        w.fields = own;
        w.last_written.reset();
        both.meanwhile = work();
        w.inputs.back() = theirs;
        w.fields = all;
    }
    w.is_on_two_threads = false;
    return {both};
}

struct passage_kind {
    int percent;
    block (*write)(writer&);
};

constexpr std::array<passage_kind, 22> passage_kinds{{
    {60, whole_write},       {80, partial_write}, {15, tied_writes},    {30, exchange},     {15, replacement},
    {35, short_life},        {8, kept_view},      {8, change_of_shape}, {25, stencil},      {8, moving_roll},
    {35, reduction_and_use}, {12, gather},        {12, scattering},     {12, sort_or_scan}, {6, snapshot},
    {25, history},           {12, interruption},  {45, now_and_then},   {15, time_loop},    {6, row_sweep},
    {4, sliding_sweep},      {8, second_thread},
}};

block passage(writer& w) {
    if (w.statements >= enough_statements)
        return w.d.chance(50) ? whole_write(w) : partial_write(w);
    if (w.has_bad_indices && w.lines < 2 && w.d.chance(40))
        return w.d.chance(70) ? gather(w) : scattering(w);
    for (;;)
        if (const passage_kind& kind = w.d.pick(passage_kinds); w.d.chance(kind.percent))
            if (block steps = kind.write(w); !steps.empty())
                return steps;
}

/// Sizes and steps trade against each other, since the oracle is slow.
void choose_size(writer& w, int64_t most_elements) {
    const auto [elements, steps] = w.d.pick<std::pair<int64_t, int64_t>>({{100, 700},
                                                                          {100, 40},
                                                                          {400, 40},
                                                                          {400, 40},
                                                                          {1000, 40},
                                                                          {1000, 40},
                                                                          {1000, 40},
                                                                          {2500, 24},
                                                                          {2500, 24},
                                                                          {6000, 18},
                                                                          {40'000, 5}});
    w.most_steps = steps > 600 ? w.d.between(602, steps) : steps;
    int64_t room = std::min(elements, most_elements);
    const bool is_square = w.d.chance(40);
    for (int left = w.d.pick({1, 1, 2, 2, 2, 3}); left > 0; --left) {
        const auto even = static_cast<int64_t>(std::pow(static_cast<double>(room), 1.0 / left));
        int64_t extent = std::max<int64_t>(3, w.d.between(even / 2, left == 1 ? even : even + even / 2));
        if (extent >= 8 && w.d.chance(30))
            extent -= extent % (extent >= 32 ? 16 : 4);
        if (is_square)
            extent = w.shape.empty() ? std::max<int64_t>(3, std::min(extent, even)) : w.shape[0];
        w.shape.push_back(extent);
        room = std::max<int64_t>(room / extent, 1);
    }
}

/// Mostly arrays, but also the parts of a complex array or the layers of one array.
void choose_fields(writer& w) {
    const int kind = static_cast<int>(w.d.below(12));
    if (kind == 0 && (w.type == dtype::f32 || w.type == dtype::f64)) {
        const place z = given(w, complex_type(w.type),
                              random_contents(w, w.type, oracle::spliced(w.shape, w.shape.size(), 0, 2)));
        for (const bool imaginary : {false, true}) {
            w.fields.push_back({z.through(part(imaginary)), w.type});
            w.results.push_back(w.fields.back().at);
        }
    } else if (kind == 1) {
        const std::size_t axis = w.d.chance(70) ? 0 : w.shape.size();
        const dims both = oracle::spliced(w.shape, axis, 0, 2);
        w.results.push_back(given(w, w.type, random_contents(w, w.type, both)));
        for (const int64_t layer : {0, 1}) {
            std::vector<subscript> subscripts(both.size());
            subscripts[axis] = index(layer);
            w.fields.push_back({w.results.back().through(subscripted(subscripts)), w.type});
        }
    }
    for (const std::size_t count = w.d.pick({2, 2, 3, 3, 4}); w.fields.size() < count;)
        w.fields.push_back(new_field(w, w.fields.size() >= 2 && w.d.chance(30) ? random_type(w.d) : w.type));
}

} // namespace

script draw_script(dice structure, dice details, int64_t most_elements, int64_t most_steps) {
    writer w{structure, details};
    using enum fusel::detail::dtype;
    w.type = w.d.pick({f32, f32, f32, f32, f64, f64, f64, i32, i32, i32, i32, i64, i64, u32, i16, u8, f16});
    w.has_bad_indices = w.d.chance(15);
    choose_size(w, most_elements);
    w.most_steps = std::min(w.most_steps, most_steps);
    choose_fields(w);

    block steps;
    const int wanted = w.d.pick({1, 2, 3, 3, 4, 4, 5, enough_statements});
    while (w.statements < wanted) {
        const auto section =
            w.d.pick<block (*)(writer&)>({time_loop, time_loop, time_loop, time_loop, time_loop, row_sweep,
                                          pivot_sweep, sliding_sweep, second_thread, passage, passage});
        append(steps, section == passage ? passages(w, 4) : section(w));
    }

    if (w.has_bad_indices && w.lines == 0)
        append(steps, gather(w));

    // Some results die before the first is read.
    std::vector<place> results = w.d.shuffled(w.results);
    while (results.size() > 2 && results.back().lenses.empty() && w.d.chance(30)) {
        steps.push_back({action::destroy, {results.back()}});
        results.pop_back();
    }
    for (const place& each : results)
        steps.push_back({action::read, {}, {load(each)}});
    if (w.has_bad_indices)
        append(steps, {{.does = action::on_worker, .body = {{action::sync}}}, {action::sync}});
    append(w.program.steps, steps);
    return std::move(w.program);
}

} // namespace fuzz::whole
