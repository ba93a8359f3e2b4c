#include "numpy_calls.hpp"

#include "front/syntax.hpp"
#include "functions.hpp"
#include "ir/scalars.hpp"
#include "spellings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fusel::detail::tool {
namespace {

bool is_numpy_call(const syntax& s) {
    return s.is_method || s.text == "where" || (!s.module.empty() && s.module != "fl");
}

void refuse_false_friend(const syntax& s) {
    const auto refuse = [&](std::string_view difference, std::string hint) {
        throw mistake(s.head, fmt::format("NumPy's {} {}", s.text, difference), std::move(hint));
    };
    if (s.module.ends_with("random"))
        refuse("takes other arguments than Fusel's generators, and gives other numbers",
               "write uniform(shape, seed), normal(shape, seed) or integers(shape, seed, low, high)");
    if (s.text == "select")
        refuse("takes lists of conditions and choices", "write np.where(condition, a, b)");
    if (s.text == "compress")
        refuse("takes the condition first, and flattens the array", "write a[mask]");
    if (s.text == "ravel_multi_index")
        refuse("has the coordinates along the first axis", "write ravel_multi_index(points.T, shape)");
    const auto is_positional = [](const syntax& part) { return part.is != syntax::form::keyword; };
    if ((s.text == "gradient" || s.text == "trapezoid" || s.text == "cov") &&
        std::ranges::count_if(s.parts, is_positional) > 2)
        refuse("has another third parameter", "name the arguments after the second");
    if (s.text == "put" || s.text == "put_along_axis" || (s.text == "sort" && s.is_method))
        refuse("changes its array, and gives None",
               fmt::format("write a = {}(a{})", s.text, s.text == "sort" ? "" : ", ..."));
}

object numpy_norm(const call& c) {
    const object& order = c["ord"];
    const std::size_t axes = c["axis"].optional_integers().value_or(c.array("a").shape()).size();
    const bool is_euclidean = order.is_none() || (axes == 1 && order.is_number() && order.real() == 2) ||
                              (axes == 2 && order.as<std::string>() != nullptr && order.text() == "fro");
    if (!is_euclidean)
        throw mistake(order.where,
                      "NumPy reads this as the order of the norm, and Fusel has only the Euclidean",
                      "for an axis write norm(a, axis=1); for another order, sum(abs(a)) or max(abs(a))");
    return find_function("norm")->build(c);
}

object numpy_histogram(const call& c) {
    if (!c["density"].is_none() && c["density"].flag())
        throw mistake(c["density"].where, "Fusel's histogram has no density", "divide the counts");
    if (!c["bins"].is_number() && !c["range"].is_none())
        throw mistake(c["range"].where, "NumPy ignores a range beside edges", "for weights, write weights=w");
    const object edges =
        c["bins"].is_number() ? find_function("histogram_bin_edges")->build(c) : object{c.array("bins")};
    return {objects{find_function("histogram")->build(c), edges}};
}

object numpy_pad(const call& c) {
    if (c["fill"].as<objects>() != nullptr || (c["fill"].is_array() && !c.array("fill").shape().empty()))
        c["fill"].refuse("one value for every side", "pad twice");
    return find_function("pad")->build(c);
}

/// NumPy reads one array as the list of its rows.
function joining_function(const std::string& name) {
    return {find_function(name)->usage, [=](const call& c) {
                if (c["parts"].is_array())
                    c["parts"].refuse("a list of arrays", "to join the rows of one array, reshape it");
                return find_function(name)->build(c);
            }};
}

const std::vector<function>& numpy_functions() {
    static const std::vector<function> functions{
        {"norm(a, ord=None, axis=None, keepdims=False)", numpy_norm},
        {"histogram(a, bins=10, range=None, density=None, weights=None)", numpy_histogram},
        {find_function("pad")->usage, numpy_pad},
        joining_function("concatenate"),
        joining_function("stack")};
    return functions;
}

} // namespace

const function* callee_of(const syntax& s) {
    if (s.in_linalg || s.module.ends_with("linalg"))
        if (const function* own = find_function("linalg." + s.text))
            return own;
    if (is_numpy_call(s))
        refuse_false_friend(s);
    // norm(a, 1) is a valid call in both, so only C++ may have an axis there.
    const bool may_be_numpy_norm = s.text == "norm" && s.module.empty() && s.written_in != language::cpp;
    const auto own = std::ranges::find(numpy_functions(), usual_function_name(s.text), &function::name);
    return own != numpy_functions().end() && (is_numpy_call(s) || may_be_numpy_norm) ? &*own
                                                                                     : find_function(s.text);
}

void type_numbers(const syntax& s, const function& callee, std::vector<argument>& arguments) {
    if (!is_numpy_call(s))
        return;
    // np.sqrt(2) is a float64, which promotes like an array. math.sqrt(2) is a plain number.
    const bool gives_typed = s.module != "math" &&
                             (callee.usage.ends_with("(a)") || callee.usage.ends_with("(a, b)")) &&
                             std::ranges::all_of(arguments, &object::is_number, &argument::value);
    for (argument& given : arguments) {
        if (!given.value.is_number())
            continue;
        scalar number = given.value.number();
        if (number.type == dtype::i32)
            number = convert(number, s.module == "math" ? dtype::f64 : dtype::i64);
        given.value.is = gives_typed ? strong(number) : term(number);
    }
}

} // namespace fusel::detail::tool
