#include "transform/rolling.hpp"

#include "front/syntax.hpp"
#include "ir/repeat.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {
namespace {

class roller {
public:
    roller(const statement& step, const step_pattern& pattern, std::int64_t rows)
        : step_(step), pattern_(pattern), rows_(rows) {
        loop_.count = make_node(prim::argument{std::ssize(pattern.varies)}, dtype::i32, {});
        for (const statement::output& each : step.outputs) // unless the next step reads it
            loop_.start.push_back(broadcast_to(literal_of(0, each.value.type()), each.value.shape(), "loop"));
    }

    std::optional<statement> run() {
        for (const term& t : step_.nodes) {
            const std::optional<term> copy = in_body(*t.get());
            if (!copy)
                return std::nullopt;
            body_[t.get()] = *copy;
        }
        for (const statement::output& each : step_.outputs)
            loop_.next.push_back(body_.at(each.value.get()));
        constexpr std::int64_t tables = 32; // one for each type
        statement rolled{.buffers = 2 * step_.buffers + tables, .math = step_.math};
        for (term& state : make_repeat(loop_)) {
            destination target = step_.outputs[rolled.outputs.size()].target;
            if (pattern_.before[target.buffer] != target.buffer) {
                if (target.replaceable != element_count(state.shape()))
                    return std::nullopt;
                target.buffer += step_.buffers;
            }
            rolled.outputs.push_back({std::move(state), target});
        }
        return rolled;
    }

private:
    std::optional<term> in_body(const node& n) {
        if (const auto* load = n.as<prim::load>())
            return state_or_constant(n, *load);
        if (const auto* argument = n.as<prim::argument>();
            argument != nullptr && pattern_.varies[argument->slot])
            return from_table(argument->slot, n.type);
        term_list inputs;
        for (const term& input : n.inputs)
            inputs.push_back(body_.at(input.get()));
        const auto has_state = [&](const term& input) { return of_states_.contains(input.get()); };
        const bool looks_up = n.as<prim::gather>() != nullptr && !has_state(inputs[0]);
        const bool is_pointwise =
            n.as<prim::elementwise>() != nullptr || n.as<prim::bound>() != nullptr || looks_up;
        const bool is_view = n.as<prim::remap>() != nullptr || n.as<prim::reshape>() != nullptr;
        const bool reads_state = std::ranges::any_of(inputs, has_state);
        const bool changes = std::ranges::any_of(
            inputs, [&](const term& input) { return input.get()->depends_on(loop_.level); });
        if (n.as<prim::repeat>() != nullptr || (changes && !is_pointwise && (reads_state || !is_view)))
            return std::nullopt;
        term copy = make_node(n.is, n.type, n.shape, std::move(inputs));
        if (reads_state)
            of_states_.insert(copy.get());
        return copy;
    }

    std::optional<term> state_or_constant(const node& n, const prim::load& load) {
        const std::optional<std::int64_t> before = pattern_.before[load.buffer];
        bool is_written = false;
        for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
            const auto& [value, target] = step_.outputs[i];
            is_written |= target.buffer == before;
            if (target.buffer == before && target.offset == load.offset && target.strides == load.strides &&
                value.shape() == n.shape) {
                loop_.start[i] = share(n);
                term state = state_placeholder(loop_.level, i, n.type, n.shape);
                of_states_.insert(state.get());
                return state;
            }
        }
        return before == load.buffer && !is_written ? std::optional(share(n)) : std::nullopt;
    }

    [[nodiscard]] term from_table(std::int64_t slot, dtype type) const {
        const std::int64_t word = 8 / size_of(type);
        const std::int64_t column = std::count(pattern_.varies.begin(), pattern_.varies.begin() + slot, true);
        const prim::load table{2 * step_.buffers + static_cast<std::int64_t>(type), column * word,
                               std::ranges::count(pattern_.varies, true) * word};
        const term row = reshape(step_placeholder(loop_.level, dtype::i32), 1);
        return reshape(gather(make_node(table, type, rows_), row, 0, false), {});
    }

    const statement& step_;
    const step_pattern& pattern_;
    std::int64_t rows_;
    loop_parts loop_;
    std::unordered_map<const node*, term> body_;
    std::unordered_set<const node*> of_states_;
};

} // namespace

std::optional<statement> roll_steps(const statement& step, const step_pattern& pattern, std::int64_t rows) {
    return roller(step, pattern, rows).run();
}

} // namespace fusel::detail
