#include "user_ops.hpp"

#include <fusel/detail/traced_loop.hpp>

#include <fmt/core.h>

namespace fusel::detail::tool {
namespace {

/// std::common_type, for types that are known only at run time.
dtype cpp_common_type(dtype a, dtype b) {
    const auto widened = [](dtype type) { return operand_type{size_of(type) < 4 ? dtype::i32 : type, true}; };
    return a == b ? a : promote(widened(a), widened(b)).type;
}

const user_op& lambda_of(const call& c, const char* name) {
    if (c[name].as<user_op>() == nullptr)
        c[name].refuse(std::string_view(name) == "op" ? "an op" : "a lambda",
                       "write one as lambda s, v: s + v");
    return *c[name].as<user_op>();
}

struct tracing {
    std::vector<term> elements;
    traced_op operation;

    /// A tree combines states with states, so its elements take the states' types.
    tracing(const call& c, bool as_tree) : elements(c.operands("a")), operation{c.operands("init")} {
        for (const object& element : c["a"].items())
            if (element.is_number())
                element.refuse("an array");
        const user_op& step = lambda_of(c, "op");
        std::vector<term>& start = operation.start;
        if (as_tree && start.size() != elements.size())
            throw mistake(c["init"].where,
                          fmt::format("expected as many start values as arrays: {}", elements.size()));

        std::vector<term> states;
        std::vector<term> next;
        for (std::size_t i = 0; i < start.size(); ++i) {
            const dtype type =
                as_tree ? cpp_common_type(elements[i].type(), start[i].type()) : start[i].type();
            start[i] = cast(start[i], type);
            states.push_back(operation.add_argument(type));
        }
        next.reserve(elements.size());
        for (std::size_t i = 0; i < elements.size(); ++i)
            next.push_back(operation.add_argument((as_tree ? start : elements)[i].type()));

        const object results = step(one_or_list(states), one_or_list(next));
        if (results.items().size() != start.size())
            throw mistake(c["op"].where,
                          fmt::format("the op must give as many values as init has: {}", start.size()));
        for (const object& result : results.items())
            operation.results.push_back(c.arrays.operand(result));
    }
};

reduce_options reduce_options_of(const call& c) {
    return {c["axis"].optional_integers(), c["keepdims"].flag()};
}

object finish_loop(const call& c, const traced_loop& loop) {
    const object state = one_or_list(loop.states());
    std::optional<term> condition;
    if (c.has("condition"))
        condition = c.arrays.operand(lambda_of(c, "condition")(state, {}));
    const object results = lambda_of(c, "body")(state, {.is = loop.step(), .is_optional = true});
    if (results.items().size() != loop.states().size())
        throw mistake(c["body"].where, fmt::format("the body must give as many values as the state has: {}",
                                                   loop.states().size()));
    std::vector<term> next;
    for (const object& result : results.items())
        next.push_back(c.arrays.operand(result));
    return one_or_list(loop.finish(next, condition));
}

} // namespace

object build_reduce(const call& c) {
    const tracing traced(c, true);
    return one_or_list(reduce(traced.elements, traced.operation, reduce_options_of(c)));
}

object build_fold(const call& c) {
    const tracing traced(c, false);
    return one_or_list(fold(traced.elements, traced.operation, reduce_options_of(c)));
}

object build_scan(const call& c) {
    const tracing traced(c, true);
    return one_or_list(scan(traced.elements, traced.operation, c["axis"].optional_integer(),
                            static_cast<scan_mode>(c["mode"].choice({"inclusive", "exclusive"}))));
}

object build_running_fold(const call& c) {
    const tracing traced(c, false);
    return one_or_list(running_fold(traced.elements, traced.operation, c["axis"].optional_integer()));
}

object build_iterate(const call& c) {
    const bool stops = c.has("condition");
    return finish_loop(c, traced_loop(c.operands("state"), c.operand(stops ? "max_steps" : "steps"),
                                      stops ? "iterate_while" : "iterate"));
}

object build_fold_range(const call& c) {
    return finish_loop(c, traced_loop(c.operands("init"), c.operand("begin"), c.operand("end")));
}

} // namespace fusel::detail::tool
