// Fusel's untyped API as a C library, for ctypes. Each function is called by name, and its C++ parameter
// types say how to read the arguments.
#include "front/functions.hpp"
#include "ir/profile.hpp"
#include "ir/scalars.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

using namespace fusel::detail;
using fusel::dims;

/// What Python holds. Arrays and views stay regions, as they do behind the typed API.
using object = std::variant<term, region>;

/// `count` integers, doubles, objects or array elements. A negative count is None.
struct argument {
    void* data;
    std::int64_t count;

    template <class T>
    [[nodiscard]] std::span<T> items() const {
        return {static_cast<T*>(data), static_cast<std::size_t>(count)};
    }
};

namespace {

using objects = std::vector<object>;
using terms = std::vector<term>;
using integers = std::span<std::int64_t>;
using function = std::function<objects(std::span<const argument>)>;

/// What the typed API refuses at compile time.
struct type_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

term to_term(const object& held) {
    return std::visit([](const auto& value) { return term(value); }, held);
}

template <class T>
std::conditional_t<std::is_same_v<T, std::span<const term>>, terms, T> read(const argument& given) {
    if constexpr (std::is_same_v<T, argument>) {
        return given;
    } else if constexpr (std::is_same_v<T, object>) {
        return *given.items<object*>()[0];
    } else if constexpr (std::is_same_v<T, term>) {
        return to_term(read<object>(given));
    } else if constexpr (std::is_same_v<T, scalar>) {
        return read<term>(given).weak_value();
    } else if constexpr (one_of<T, terms, std::span<const term>>) {
        terms list;
        for (const object* held : given.items<object*>())
            list.push_back(to_term(*held));
        return list;
    } else if constexpr (std::is_same_v<T, dims> || std::is_same_v<T, integers>) {
        return T(given.items<std::int64_t>());
    } else if constexpr (std::is_same_v<T, number_list>) { // the first says whether it is a list
        const integers all = given.items<std::int64_t>();
        return all[0] != 0 ? T(all.subspan(1)) : T(all[1]);
    } else if constexpr (std::is_same_v<T, double>) {
        return given.items<double>()[0];
    } else if constexpr (std::is_scalar_v<T>) {
        return static_cast<T>(given.items<std::int64_t>()[0]);
    } else {
        return given.count < 0 ? T{} : T{read<typename T::value_type>(given)};
    }
}

template <class Result, class... Parameters>
function expose(Result (*callee)(Parameters...)) {
    return [callee](std::span<const argument> given) -> objects {
        if (given.size() != sizeof...(Parameters))
            throw std::logic_error("wrong number of arguments");
        const auto call = [&]<std::size_t... I>(std::index_sequence<I...>) {
            return callee(read<std::remove_cvref_t<Parameters>>(given[I])...);
        };
        constexpr std::index_sequence_for<Parameters...> all;
        if constexpr (std::is_void_v<Result>) {
            call(all);
            return {};
        } else if constexpr (std::is_constructible_v<object, Result>) {
            return {call(all)};
        } else {
            const Result list = call(all);
            return {list.begin(), list.end()};
        }
    };
}

/// The templates label a term with the type that the constexpr rules give, so the two must agree.
term typed_as(dtype promised, term result) {
    if (result.type() != promised)
        throw std::logic_error("the static type differs from the graph's");
    return result;
}

operand_type operand_type_in(const term& a) {
    return {a.type(), a.is_weak()};
}

term elementwise(op operation, const terms& operands) {
    const term &a = operands.front(), &b = operands.back();
    const op_types types = resolve(operation, operand_type_in(a), operand_type_in(b));
    if (!types.valid)
        throw type_error("not defined for these types");
    return typed_as(types.result, operands.size() == 1 ? apply(operation, a) : apply(operation, a, b));
}

term where(const term& condition, const term& a, const term& b) {
    return typed_as(promote(operand_type_in(a), operand_type_in(b)).type, select(condition, a, b));
}

term fused(const term& a, const term& b, const term& c) {
    return typed_as(fma_type(operand_type_in(a), operand_type_in(b), operand_type_in(c)), fma(a, b, c));
}

term reduced(reduction which, const term& a, const std::optional<dims>& axes, bool keep, double delta) {
    return typed_as(reduction_type(which, a.type()), reduce(which, a, {axes, keep, delta}));
}

term weak_scalar(dtype type, argument element) {
    return read_element(type, element.data);
}

object remapped(const object& a, const axis_map& map) {
    return std::visit([&](const auto& source) { return object(remap(source, map)); }, a);
}

object transposed(const object& a, const std::optional<dims>& order) {
    return remapped(a, transposing(to_term(a).shape(), order));
}

/// A row of functions.def.
template <class Result, class First, class... Rest>
function expose_listed(Result (*builder)(First, Rest...)) {
    if constexpr (!gives_views<Result>)
        return expose(builder);
    else
        return [builder](std::span<const argument> given) {
            if (given.size() != 1 + sizeof...(Rest))
                throw std::logic_error("wrong number of arguments");
            const auto a = read<object>(given[0]);
            const auto maps = [&]<std::size_t... I>(std::index_sequence<I...>) {
                return std::vector<axis_map>{
                    builder(to_term(a).shape(), read<std::remove_cvref_t<Rest>>(given[I + 1])...)};
            };
            objects views;
            for (const axis_map& map : maps(std::index_sequence_for<Rest...>{}))
                views.push_back(remapped(a, map));
            return views;
        };
}

/// What Python has to make of a number: a term, a double, a number_list or an integer.
template <class T>
constexpr char number_kind = one_of<T, term, std::optional<term>>       ? 't'
                             : one_of<T, double, std::optional<double>> ? 'd'
                             : std::is_same_v<T, number_list>           ? 'l'
                                                                        : 'i';

template <class Result, class... Parameters>
std::string description_of(const char* usage, Result (*)(Parameters...)) {
    return std::string{gives_one<Result> ? '1' : '*', number_kind<std::remove_cvref_t<Parameters>>...} + ' ' +
           usage + '\n';
}

std::string name_in(const std::string& usage) {
    return usage.substr(0, usage.find('('));
}

/// Six integers make a subscript: its form, then whether there is a start, the start, likewise the stop, and
/// the step. An index is stored as a start.
object subscripted(const object& a, integers encoded) {
    std::vector<any_subscript> list;
    for (; !encoded.empty(); encoded = encoded.subspan(6)) {
        const auto bound = [&](std::size_t at) {
            return encoded[at] != 0 ? encoded[at + 1] : optional_axis{};
        };
        any_subscript& next = list.emplace_back(fusel::slice(bound(1), bound(3), encoded[5]));
        next.is = static_cast<any_subscript::form>(encoded[0]);
        next.index = encoded[2];
    }
    return remapped(a, slicing(to_term(a).shape(), list));
}

template <class Border>
term padded(const term& a, integers sides, const Border& border) {
    std::vector<fusel::pad_width> widths;
    for (; !sides.empty(); sides = sides.subspan(2))
        widths.push_back({sides[0], sides[1]});
    return pad(a, widths, border);
}

/// One statement, and so one program, for all the values.
std::vector<region> evaluate_all(const terms& values) {
    std::vector<region> targets(values.size());
    std::vector<assignment> statement;
    for (std::size_t i = 0; i < values.size(); ++i) {
        targets[i].type = values[i].type();
        statement.push_back({&targets[i], values[i], true});
    }
    assign(statement);
    return targets;
}

const std::map<std::string, function>& functions() {
    using fusel::index_mode;
    using std::int64_t;
    // clang-format off
    static const std::map<std::string, function> table{
#define FUSEL_LAZY(usage, builder) {name_in(usage), expose_listed(builder)},
#define FUSEL_WAITING FUSEL_LAZY
#include "front/functions.def"

        {"scalar", expose(weak_scalar)},
        {"upload", expose(+[](dtype type, const dims& shape, argument host) {
             return upload(type, shape, host.data, static_cast<std::size_t>(host.count)); })},
        {"download", expose(+[](const term& a, argument host) {
             download(a, host.data, static_cast<std::size_t>(host.count), "download"); })},
        {"evaluate", expose(evaluate_all)},
        {"plan", expose(+[](const term& a) {
             region result{nullptr, a.type()};
             assignment only{&result, a, true};
             describe({&only, 1}); })},
        {"lazy", expose(to_term)},

        {"elementwise", expose(elementwise)},
        {"where", expose(where)},
        {"fma", expose(fused)},
        {"clip", expose<term, const term&, const term&, const term&>(clip)},
        {"cast", expose<term, term, dtype>(cast)},
        {"real", expose<term, const term&>(real)},
        {"imag", expose<term, const term&>(imag)},
        {"conj", expose<term, const term&>(conj)},
        {"angle", expose<term, const term&>(angle)},

        {"full", expose<term, const dims&, const term&, dtype>(full)},
        {"index_along", expose(index_along)},
        {"arange", expose<term, scalar, scalar, scalar, dtype>(arange)},
        {"linspace", expose<term, double, double, int64_t, dtype>(linspace)},
        {"random_uniform", expose(random_uniform)},
        {"random_normal", expose(random_normal)},

        {"subscript", expose(subscripted)},
        {"transpose", expose(transposed)},
        {"broadcast_to", expose(+[](const term& a, const dims& shape) {
             return remap(a, broadcasting(a.shape(), shape, "broadcast_to")); })},
        {"reshape", expose(reshape)},
        {"concatenate", expose(+[](const terms& parts, int64_t axis) { return concatenate(parts, axis); })},
        {"stack", expose(+[](const terms& parts, int64_t axis) { return stack(parts, axis); })},
        {"shift", expose(shift)},
        {"pad_constant", expose(padded<term>)},
        {"pad", expose(padded<fusel::pad_mode>)},
        {"diff", expose(diff)},

        {"take", expose(+[](const term& a, const term& at, optional_axis axis, index_mode mode) {
             return take(a, at, {axis, mode}); })},
        {"take_along_axis", expose(+[](const term& a, const term& at, int64_t axis) {
             return take_along_axis(a, at, {axis}); })},
        {"scatter", expose(+[](update how, const term& a, const term& at, const term& values, optional_axis axis,
                               index_mode mode, bool repeat, bool unique) {
             return scatter(how, a, at, values, {axis, mode, repeat, unique}); })},
        {"put_along_axis", expose(+[](const term& a, const term& at, const term& values, int64_t axis) {
             return put_along_axis(a, at, values, {axis}); })},
        {"ravel_multi_index", expose(ravel_multi_index)},
        {"compress", expose(compress)},
        {"put_mask", expose(put_mask)},

        {"selected", expose(+[](order_statistic which, const term& a, const term& q) {
             return quantile_of(which, a, q, {}); })},
        {"bincount", expose(bincount)},
        {"histogram_between", expose<term, const term&, const term&, const std::optional<term>&>(histogram)},
        {"histogram", expose(+[](const term& a, int64_t bins, const std::optional<term>& weights,
                                 std::optional<double> low, std::optional<double> high) {
             const bin_range range = low && high ? bin_range(*low, *high) : bin_range();
             return terms{histogram(a, bins, range, weights), histogram_bin_edges(a, bins, range)}; })},
        {"reduce_segments", expose(+[](op combine, const term& a, const term& offsets) {
             return reduce_segments(combine, a, offsets, "segments"); })},
        {"csr_matvec", expose(csr_matvec)},

        {"einsum", expose(+[](integers text, const terms& operands) {
             return einsum(std::string(text.begin(), text.end()), operands); })},
        {"fourier", expose(fourier)},
        {"fourier_n", expose(fourier_n)},

        {"reduce", expose(reduced)},
        {"accumulate", expose(+[](reduction which, const term& a, optional_axis axis) {
             return typed_as(reduction_type(which, a.type()), accumulate(which, a, axis)); })},
    };
    // clang-format on
    return table;
}

} // namespace

extern "C" {

using on_result = void (*)(object* owned, int type, const std::int64_t* shape, std::size_t rank);
using on_error = void (*)(const char* kind, const char* message);

/// Calls `result` for each result, or `fail` once.
void fusel_call(const char* name, const argument* given, std::size_t count, on_result result, on_error fail) {
    try {
        for (object& held : functions().at(name)({given, count})) {
            const term value = to_term(held);
            result(new object(std::move(held)), static_cast<int>(value.type()), value.shape().begin(),
                   value.shape().size());
        }
    } catch (const fusel::shape_error& e) {
        fail("shape", e.what());
    } catch (const fusel::index_error& e) {
        fail("index", e.what());
    } catch (const fusel::linalg_error& e) {
        fail("matrix", e.what());
    } catch (const fusel::device_error& e) {
        fail(std::string_view(e.what()).find(": needs double") != std::string_view::npos ? "double" : "fault",
             e.what());
    } catch (const fusel::error& e) {
        fail("value", e.what());
    } catch (const type_error& e) {
        fail("type", e.what());
    } catch (const std::exception& e) {
        fail("fault", e.what());
    }
}

bool fusel_has_double() {
    return current_profile().has_double;
}

void fusel_release(object* held) {
    delete held;
}

/// A line for each row of functions.def: whether it has one result, the kinds of its parameters, and its
/// usage.
const char* fusel_listed() {
    static const std::string lines = [] {
        std::string all;
#define FUSEL_LAZY(usage, builder) all += description_of(usage, builder);
#define FUSEL_WAITING FUSEL_LAZY
#include "front/functions.def"
        return all;
    }();
    return lines.c_str();
}

/// The rows of ops.def in order, as `name:arity` with a space after each.
const char* fusel_operations() {
    return ""
#define FUSEL_FUNCTION(name, arity, ...) #name ":" #arity " "
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
        ;
}

} // extern "C"
