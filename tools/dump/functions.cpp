#include "functions.hpp"

#include "arithmetic.hpp"
#include "front/syntax.hpp"
#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "listed_functions.hpp"
#include "operators.hpp"
#include "product_functions.hpp"
#include "sorting_functions.hpp"
#include "spellings.hpp"
#include "user_ops.hpp"

#include <fusel/detail/derivatives.hpp>
#include <fusel/runtime.hpp>

#include <algorithm>

namespace fusel::detail::tool {
namespace {

/// Each order adds nodes to the graph, so without a limit a few digits could ask for any amount of work.
constexpr std::int64_t most_diff_order = 64;

function elementwise_function(op operation) {
    const bool unary = arity_of(operation) == 1;
    return {fmt::format("{}({})", name_of(operation), unary ? "a" : "a, b"), [=](const call& c) {
                return object{calculate(operation, c.operand("a"), c.operand(unary ? "a" : "b"), c.where)};
            }};
}

function reduction_function(std::string_view name, reduction which, bool takes_ddof) {
    return {fmt::format("{}(a, axis=None, keepdims=False{})", name, takes_ddof ? ", ddof=0" : ""),
            [=](const call& c) {
                const object& axis = c["axis"];
                if (axis.is_array() && (which == reduction::min || which == reduction::max))
                    axis.refuse("an axis", fmt::format("for two arrays, write {}imum(a, b)", name));
                return object{reduce(
                    which, c.array("a"),
                    {axis.optional_integers(), c["keepdims"].flag(), takes_ddof ? c["ddof"].real() : 0})};
            }};
}

function running_function(std::string_view name, reduction which) {
    return {fmt::format("{}(a, axis=None)", name), [=](const call& c) {
                return object{accumulate(which, c.array("a"), c["axis"].optional_integer())};
            }};
}

index_options index_options_of(const call& c) {
    const auto is_set = [&](const std::string& name) { return c.has(name) && c[name].flag(); };
    return {c.has("axis") ? c["axis"].optional_integer() : std::nullopt,
            static_cast<index_mode>(c["mode"].choice({"raise", "wrap", "clip"})), is_set("repeat_values"),
            is_set("unique_indices")};
}

function scatter_function(std::string_view name, update how) {
    return {
        fmt::format(
            "{}(a, indices, values, axis=None, mode=raise, repeat_values=False, unique_indices=False)", name),
        [=](const call& c) {
            const term a = c.array("a");
            return object{
                scatter(how, a, c.operand("indices"), c.value_for("values", a.type()), index_options_of(c))};
        }};
}

/// A function whose result is an expression.
function lazy_function(std::string usage, term (*build)(const call&)) {
    return {std::move(usage), [=](const call& c) { return object{build(c)}; }};
}

std::vector<term> parts_of(const call& c) {
    std::vector<term> parts;
    for (const object& part : c["parts"].items())
        parts.push_back(c.arrays.array(part));
    return parts;
}

term filled_like(const call& c, int number) {
    const term a = c.array("a");
    return full(a.shape(), number, c["dtype"].type_or(a.type()));
}

term build_clip(const call& c) {
    const term a = c.array("a");
    if (!c["low"].is_none() && !c["high"].is_none())
        return clip(a, c.operand("low"), c.operand("high"));
    const term raised = c["low"].is_none() ? a : apply(op::maximum, a, c.operand("low"));
    return c["high"].is_none() ? raised : apply(op::minimum, raised, c.operand("high"));
}

term build_full(const call& c) {
    const dtype type = c["dtype"].type_or(c.operand("fill").type());
    return full(c["shape"].integers(), c.value_for("fill", type), type);
}

term build_arange(const call& c) {
    const bool from_zero = c["stop"].is_none();
    const std::array<scalar, 3> range{from_zero ? scalar(0) : c["start"].number(),
                                      c[from_zero ? "start" : "stop"].number(), c["step"].number()};
    const bool real = std::ranges::any_of(range, is_floating, &scalar::type);
    return arange(range[0], range[1], range[2], c["dtype"].type_or(real ? dtype::f64 : dtype::i64));
}

std::uint64_t seed_of(const call& c) {
    return convert(c["seed"].number(), dtype::u64).bits;
}

/// `real` or `imag`, which give a view of a complex array.
template <region (*OfRegion)(const region&), term (*OfTerm)(const term&)>
object build_part(const call& c) {
    const region* stored = c["a"].as<region>();
    return stored != nullptr && is_complex(stored->type) ? object{OfRegion(*stored)}
                                                         : object{OfTerm(c.array("a"))};
}

term build_pad(const call& c) {
    const std::span<const object> given = c["widths"].items();
    const bool one_pair = std::ranges::all_of(given, &object::is_number);
    std::vector<pad_width> widths;
    for (const object& pair : one_pair ? std::span(&c["widths"], 1) : given) {
        const dims sides = pair.integers();
        if (sides.empty() || sides.size() > 2)
            pair.refuse("a width, or a pair (before, after)");
        widths.push_back({sides[0], sides[sides.size() - 1]});
    }
    const term a = c.array("a");
    const std::size_t mode = c["mode"].choice({"edge", "wrap", "reflect", "constant"});
    return c["mode"].text() == "constant" ? pad(a, widths, c.value_for("fill", a.type()))
                                          : pad(a, widths, static_cast<pad_mode>(mode));
}

term build_diff(const call& c) {
    if (c["order"].integer() > most_diff_order)
        throw mistake(c["order"].where, fmt::format("the order is above the limit of {}", most_diff_order));
    return diff(c.array("a"), c["order"].integer(), c["axis"].integer());
}

term build_compress(const call& c) {
    const term mask = c.array("mask");
    if (mask.type() != dtype::b8)
        throw mistake(c["mask"].where, "a mask must be bool", "the mask comes second: compress(a, a > 0)");
    const term a = c.array("a");
    c.arrays.require_data(c.where);
    return compress(a, mask);
}

/// The parameters have the types of their arguments, and a number has their common type.
term build_snippet(const call& c) {
    const std::vector<term> arguments = c.operands("arguments");
    operand_type common{dtype::b8, true};
    for (const term& given : arguments)
        common = promote(common, {given.type(), given.is_weak()});
    const dtype result = c["dtype"].type_or(common.type);

    std::vector<std::string_view> parameters;
    for (const object& name : c["parameters"].items())
        parameters.emplace_back(name.text());
    if (parameters.size() != arguments.size())
        throw mistake(c["arguments"].where, fmt::format("the snippet takes {} arguments", parameters.size()));
    std::vector<dtype> types;
    std::ranges::transform(arguments, std::back_inserter(types),
                           [&](const term& given) { return given.is_weak() ? common.type : given.type(); });
    return call_snippet(define_snippet(c["name"].text(), result, types, parameters, c["body"].text()),
                        arguments);
}

object build_slice(const call& c) {
    const std::span<const object> bounds = c["bounds"].items();
    if (bounds.size() > 3)
        throw mistake(bounds[3].where, "a slice is start:stop:step");
    if (bounds.size() < 2)
        return {slice(c["bounds"].optional_integer())};
    return {slice(bounds[0].optional_integer(), bounds[1].optional_integer(),
                  bounds.size() == 3 ? bounds[2].optional_integer().value_or(1) : 1)};
}

object build_shape(const call& c) {
    const term a = c.array("a");
    objects extents;
    for (const std::int64_t extent : a.shape())
        extents.push_back({term(extent)});
    return {extents};
}

std::vector<function> make_functions() {
    using args = const call&;
    // clang-format off
    return {
#define FUSEL_FUNCTION(name, ...) elementwise_function(op::name),
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>
        lazy_function("select(condition, a, b)", [](args c) {
            return select(c.operand("condition"), c.operand("a"), c.operand("b")); }),
        lazy_function("fma(a, b, c)", [](args c) { return fma(c.operand("a"), c.operand("b"), c.operand("c")); }),
        lazy_function("fabs(a)", [](args c) {
            const term a = c.operand("a");
            const term real = a.is_weak() ? term(c["a"].real()) : cast(a, to_floating(a.type()));
            return calculate(op::abs, real, real, c.where); }),
        lazy_function("cast(a, dtype)", [](args c) { return cast(c.operand("a"), c["dtype"].type()); }),
        lazy_function("clip(a, low=None, high=None)", build_clip),
        {"real(a)", build_part<real, real>},
        {"imag(a)", build_part<imag, imag>},
        lazy_function("conj(a)", [](args c) { return conj(c.array("a")); }),
        lazy_function("angle(a)", [](args c) { return angle(c.array("a")); }),
        lazy_function("make_complex(re, im)", [](args c) { return make_complex(c.operand("re"), c.operand("im")); }),
        lazy_function("stop_gradient(a)", [](args c) { return stop_gradient(c.array("a")); }),
        lazy_function("snippet(name, parameters, body, arguments, ..., dtype=None)", build_snippet),

        lazy_function("array(a, dtype=None)", [](args c) {
            const dtype type = c["dtype"].type_or(c.operand("a").type());
            return cast(c.arrays.operand(c["a"], type), type); }),
        lazy_function("zeros(shape, dtype=f64)", [](args c) {
            return full(c["shape"].integers(), 0, c["dtype"].type()); }),
        lazy_function("ones(shape, dtype=f64)", [](args c) {
            return full(c["shape"].integers(), 1, c["dtype"].type()); }),
        lazy_function("full(shape, fill, dtype=None)", build_full),
        lazy_function("zeros_like(a, dtype=None)", [](args c) { return filled_like(c, 0); }),
        lazy_function("ones_like(a, dtype=None)", [](args c) { return filled_like(c, 1); }),
        lazy_function("indices(shape, axis, dtype=i64)", [](args c) {
            return index_along(c["shape"].integers(), c["axis"].integer(), c["dtype"].type()); }),
        lazy_function("arange(start, stop=None, step=1, dtype=None)", build_arange),
        lazy_function("linspace(start, stop, count, dtype=f64)", [](args c) {
            return linspace(c["start"].real(), c["stop"].real(), c["count"].integer(), c["dtype"].type()); }),
        lazy_function("uniform(shape, seed, dtype=f32)", [](args c) {
            return random_uniform(c["shape"].integers(), seed_of(c), c["dtype"].type()); }),
        lazy_function("normal(shape, seed, dtype=f32)", [](args c) {
            return random_normal(c["shape"].integers(), seed_of(c), c["dtype"].type()); }),
        lazy_function("integers(shape, seed, low, high, dtype=i64)", [](args c) {
            return random_integers(c["shape"].integers(), seed_of(c), c["low"].number(), c["high"].number(),
                                   c["dtype"].type()); }),

        {"slice(bounds=None, ...)", build_slice},
        {"transpose(a, axis=None, ...)", [](args c) {
            const term a = c.array("a");
            return remapped(c["a"], a, transposing(a.shape(), c["axis"].optional_integers())); }},
        lazy_function("broadcast_to(a, shape)", [](args c) {
            const term a = c.array("a");
            return remap(a, broadcasting(a.shape(), c["shape"].integers(), "broadcast_to")); }),
        lazy_function("reshape(a, shape, ...)", [](args c) {
            return reshape(c.array("a"), c["shape"].integers()); }),
        {"reshape_view(a, shape, ...)", [](args c) {
            if (c["a"].as<region>() == nullptr)
                c["a"].refuse("an input, or a view of one", "reshape takes any expression");
            return object{reshape_view(*c["a"].as<region>(), c["shape"].integers())}; }},
        lazy_function("ravel(a)", [](args c) { return reshape(c.array("a"), -1); }),
        lazy_function("concatenate(parts, axis=0)", [](args c) {
            return concatenate(parts_of(c), c["axis"].integer()); }),
        lazy_function("stack(parts, axis=0)", [](args c) { return stack(parts_of(c), c["axis"].integer()); }),
        lazy_function("shift(a, by, axis, fill=0)", [](args c) {
            const term a = c.array("a");
            return shift(a, c["by"].integer(), c["axis"].integer(), c.value_for("fill", a.type())); }),
        lazy_function("pad(a, widths, fill=0, mode=constant)", build_pad),
        lazy_function("diff(a, order=1, axis=-1)", build_diff),

        lazy_function("take(a, indices, axis=None, mode=raise)", [](args c) {
            return take(c.array("a"), c.operand("indices"), index_options_of(c)); }),
        lazy_function("take_along_axis(a, indices, axis, mode=raise)", [](args c) {
            return take_along_axis(c.array("a"), c.operand("indices"), index_options_of(c)); }),
        scatter_function("put", update::replace),
        scatter_function("scatter_add", update::add),
        scatter_function("scatter_min", update::min),
        scatter_function("scatter_max", update::max),
        lazy_function("put_along_axis(a, indices, values, axis, mode=raise, unique_indices=False)", [](args c) {
            const term a = c.array("a");
            return put_along_axis(a, c.operand("indices"), c.value_for("values", a.type()), index_options_of(c)); }),
        lazy_function("ravel_multi_index(points, shape, mode=raise)", [](args c) {
            return ravel_multi_index(c.array("points"), c["shape"].integers(), index_options_of(c).mode); }),
        lazy_function("compress(a, mask)", build_compress),

#define FUSEL_REDUCTION(name, type, ...) reduction_function(#name, reduction::name, one_of<ddof, __VA_ARGS__>),
#define FUSEL_RUNNING(name, which) running_function(#name, reduction::which),
#include <fusel/detail/reductions.def>
        {"reduce(a, init, op, axis=None, keepdims=False)", build_reduce},
        {"fold(a, init, op, axis=None, keepdims=False)", build_fold},
        {"scan(a, init, op, axis=None, mode=inclusive)", build_scan},
        {"running_fold(a, init, op, axis=None)", build_running_fold},
        {"iterate(state, steps, body)", build_iterate},
        {"iterate_while(state, max_steps, condition, body)", build_iterate},
        {"fold_range(begin, end, init, body)", build_fold_range},

        {"set_fast_math(on)", [](args c) { set_fast_math(c["on"].flag()); return object{}; }},
        {"set_strict_math(on)", [](args c) { set_strict_math(c["on"].flag()); return object{}; }},

        {"bundle(parts, ...)", [](args c) { return c["parts"]; }},
        {"shape(a)", build_shape},
        lazy_function("size(a)", [](args c) { return term(element_count(c.array("a").shape())); }),
        lazy_function("rank(a)", [](args c) { return term(static_cast<int>(c.array("a").shape().size())); }),
    };
    // clang-format on
}

} // namespace

const std::vector<function>& all_functions() {
    static const std::vector<function> functions = [] {
        std::vector<function> all = make_functions();
        std::ranges::move(listed_functions(), std::back_inserter(all));
        std::ranges::move(product_functions(), std::back_inserter(all));
        std::ranges::move(sorting_functions(), std::back_inserter(all));
        return all;
    }();
    return functions;
}

const function* find_function(std::string_view name) {
    auto found = std::ranges::find(all_functions(), usual_function_name(name), &function::name);
    if (found == all_functions().end())
        found = std::ranges::find_if(all_functions(), [last = fmt::format(".{}", name)](const function& f) {
            return f.name().ends_with(last);
        });
    return found == all_functions().end() ? nullptr : &*found;
}

std::vector<std::string> function_names() {
    std::vector<std::string> names;
    std::ranges::transform(all_functions(), std::back_inserter(names), &function::name);
    for (const spelling& alias : function_aliases())
        names.emplace_back(alias.given);
    return names;
}

std::string list_functions() {
    std::string text;
    for (const function& f : all_functions())
        text += f.usage + "\n";
    for (const auto& [given, meant] : function_aliases())
        text += fmt::format("{}(...) is {}\n", given, meant);
    for (const operator_row& row : infix_operators)
        text += fmt::format("a {} b is {}\n", row.symbol,
                            row.function.empty() ? name_of(row.operation) : row.function);
    for (const operator_row& row : prefix_operators)
        text += fmt::format("{} a is {}\n", row.symbol, name_of(row.operation));
    return text;
}

} // namespace fusel::detail::tool
