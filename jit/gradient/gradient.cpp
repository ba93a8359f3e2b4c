// The functions of <fusel/gradient.hpp>.
#include "gradient/owner_scope.hpp"
#include "gradient/sweeps.hpp"
#include "ir/parts.hpp"
#include "runtime/lines.hpp"
#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <algorithm>

namespace fusel::detail {
namespace calculus {
namespace {

/// Only the type and shape of each, which holds no array.
std::vector<term> outlines_of(std::span<const term> terms) {
    std::vector<term> outlines;
    for (const term& each : terms)
        outlines.push_back(make_node(prim::unset{}, each.type(), each.shape()));
    return outlines;
}

/// The real parts of `seeds`, each fitted to its like, for the variables `ids`.
std::vector<held> seeded(std::span<const term> seeds, std::span<const term> like, const trace& all,
                         std::span<const variable_id> ids, const char* caller) {
    std::vector<term> fitted;
    for (std::size_t i = 0; i < like.size(); ++i)
        fitted.push_back(broadcast_into(cast(seeds[i], like[i].type()), like[i].shape(), caller));
    std::vector<held> arrays;
    for (const term& part : split_parts(fitted)) {
        const variable& own = all.variables[ids[arrays.size()]];
        assign(*arrays.emplace_back(fresh_array(own.type, own.shape, own.owner)), part, false);
    }
    return arrays;
}

std::vector<region> as_arrays(std::vector<held> parts, std::span<const term> like) {
    std::vector<region> arrays;
    for (auto next = parts.begin(); next != parts.end(); ++next)
        if (const held& first = *next; is_complex(like[arrays.size()].type()))
            arrays.push_back(evaluate(make_pair_of(*first, **++next)));
        else
            arrays.push_back(first.use_count() == 1 ? std::move(*first) : evaluate(*first));
    return arrays;
}

/// Calls `f` under a tracer, and then `sweep(function, outlines of its results)` outside it.
template <class Sweep>
auto with_traced(const traced_function& f, std::span<const term> arguments, const Sweep& sweep) {
    tracer on;
    try {
        traced_call call{on, 0, {}, {}};
        const auto stored = [&](const term& value, std::vector<variable_id>& ids) {
            region array = evaluate(value);
            std::ranges::copy(on.variables_of(array), std::back_inserter(ids));
            return array;
        };
        std::vector<region> own;
        for (const term& each : arguments)
            own.push_back(stored(each, call.arguments));
        call.first_step = on.recorded().steps.size();
        for (const variable_id id : call.arguments)
            on.activate(id);
        std::vector<term> results = f(own);
        own.clear();
        for (const term& each : results)
            stored(each, call.results);
        results = outlines_of(results);
        const interceptor::pause outside;
        auto found = sweep(call, results);
        on.refuse_changed_inputs();
        return found;
    } catch (...) {
        const interceptor::pause outside;
        on.run_as_recorded();
        throw;
    }
}

/// `rule`, over the real parts of its terms.
gradient_rule over_parts(gradient_rule rule, std::vector<term> arguments, std::vector<term> results) {
    return [rule = std::move(rule), like_arguments = std::move(arguments), like_results = std::move(results)](
               std::span<const term> cotangents, std::span<const term> results,
               std::span<const term> arguments) {
        std::vector<term> found =
            rule(join_parts(cotangents, like_results), join_parts(results, like_results),
                 join_parts(arguments, like_arguments));
        if (found.size() != like_arguments.size())
            fail<error>("with_gradient: the rule gives {} cotangents for {} arguments{}", found.size(),
                        like_arguments.size(), in_statement_at());
        for (std::size_t i = 0; i < found.size(); ++i) {
            const term& like = like_arguments[i];
            if (!found[i].is_weak() && found[i].shape() != like.shape())
                fail<shape_error>(
                    "with_gradient: the rule gives shape {} for argument {}, which has shape {}{}",
                    found[i].shape(), i, like.shape(), in_statement_at());
            found[i] = broadcast_to(cast(found[i], like.type()), like.shape(), "with_gradient");
        }
        return split_parts(found);
    };
}

/// `rule`, for the call that has just returned. It throws if it reads what has been written since.
gradient_rule as_of_now(gradient_rule rule) {
    return [rule = std::move(rule), call = rule_scope::count_call()](std::span<const term> cotangents,
                                                                     std::span<const term> results,
                                                                     std::span<const term> arguments) {
        for (const std::span<const term> given : {cotangents, results, arguments})
            for (const term& each : given)
                if (storage* const memory = each.get()->memory.get())
                    memory->stamp = rule_scope::timeless;
        const rule_scope scope(call);
        std::vector<term> found = rule(cotangents, results, arguments);
        signature unused;
        bindings read;
        encode(found, unused, read);
        for (const node* load : read.loads)
            refuse_stale(*load);
        return found;
    };
}

std::vector<term> call_with_rule(tracer& on, std::span<const term> arguments, const term_function& f,
                                 const gradient_rule& rule, bool is_users) {
    std::vector<term> given;
    std::ranges::transform(arguments, std::back_inserter(given), strong);
    signature unused;
    bindings read;
    encode(given, unused, read);
    const owner_scope beside(read.buffers.empty() || read.buffers[0] == nullptr ? nullptr
                                                                                : read.buffers[0]->owner);
    std::vector<region> arrays;
    const auto stored = [&](std::span<const term> terms) {
        std::vector<term> parts = split_parts(terms);
        for (term& each : parts)
            each = arrays.emplace_back(evaluate(each));
        return join_parts(parts, terms);
    };
    given = stored(given);
    const std::size_t count = arrays.size();
    std::ranges::transform(given, given.begin(), stop_gradient);
    std::vector<term> results = f(given);
    std::ranges::transform(results, results.begin(), strong);
    results = stored(results);
    gradient_rule pull = over_parts(rule, outlines_of(given), outlines_of(results));
    on.attach({is_users ? as_of_now(std::move(pull)) : std::move(pull), count, is_users}, arrays);
    return results;
}

bool is_in_body(std::span<const term> terms) {
    return std::ranges::any_of(terms, [](const term& t) { return !t.is_weak() && t.get()->symbolic != 0; });
}

} // namespace
} // namespace calculus

using namespace calculus;

pulled_back pull_back(const traced_function& f, std::span<const term> arguments,
                      std::span<const term> cotangents, bool wants_values, const char* caller) {
    return with_traced(f, arguments, [&](const traced_call& call, std::span<const term> results) {
        if (cotangents.empty() && element_count(results[0].shape()) != 1)
            fail<shape_error>(
                "{}: the function must give one element, but gives shape {}; sum it, or use vjp", caller,
                results[0].shape());
        const std::array<term, 1> one{1};
        swept found = sweep_back(
            call,
            seeded(cotangents.empty() ? one : cotangents, results, call.on.recorded(), call.results, caller),
            wants_values);
        std::vector<region> values = as_arrays(std::move(found.values), results);
        return pulled_back{std::move(values), as_arrays(std::move(found.derivatives), arguments)};
    });
}

std::vector<region> push_forward(const traced_function& f, std::span<const term> arguments,
                                 std::span<const term> tangents) {
    // The function may write to what they read.
    std::vector<term> given;
    for (const term& each : tangents)
        given.push_back(each.is_weak() ? each : evaluate(each));
    return with_traced(f, arguments, [&](const traced_call& call, std::span<const term> results) {
        return as_arrays(
            sweep_forward(call, seeded(given, arguments, call.on.recorded(), call.arguments, "jvp"))
                .derivatives,
            results);
    });
}

term stand_in(const term& value, const term& smooth) {
    if (is_complex(value.type()))
        return for_both_parts(
            [&](part which) { return stand_in(part_of(value, which), part_of(smooth, which)); });
    if (value.type() == dtype::f16)
        return cast(stand_in(cast(value, dtype::f32), smooth), dtype::f16);
    return apply(op::stand_in, value, cast(smooth, value.type()));
}

term stop_gradient(const term& a) {
    return is_inexact(a.type()) ? stand_in(a, literal_of(0, a.type())) : a;
}

std::vector<term> with_rule(std::span<const term> arguments, const term_function& f,
                            const gradient_rule& rule) {
    tracer* const on = tracer::current();
    return on == nullptr || is_in_body(arguments) ? f(arguments)
                                                  : call_with_rule(*on, arguments, f, rule, false);
}

std::vector<term> with_users_rule(std::span<const term> arguments, const term_function& f,
                                  const gradient_rule& rule) {
    tracer* const on = tracer::current();
    if (on != nullptr && is_in_body(arguments))
        fail<error>("with_gradient: a rule cannot be given the state of a loop node or the arguments of an "
                    "op; call the function from a plain loop");
    return on == nullptr ? f(arguments) : call_with_rule(*on, arguments, f, rule, true);
}

} // namespace fusel::detail
