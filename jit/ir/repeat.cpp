#include "ir/repeat.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {

std::vector<term> loop_parts::body() const {
    std::vector<term> all = next;
    if (condition)
        all.push_back(*condition);
    return all;
}

dims loop_parts::shape_of(std::size_t i) const {
    return broadcast_shapes(std::array{start[i], next[i], count, condition.value_or(count)}, "loop");
}

term state_placeholder(int level, std::size_t state, dtype type, const dims& shape) {
    return make_node(prim::placeholder{static_cast<std::int64_t>(state), level}, type, shape);
}

term step_placeholder(int level, dtype type) {
    return make_node(prim::placeholder{prim::placeholder::step, level}, type, {});
}

loop_parts loop_of(const node& repeat) {
    const auto& how = std::get<prim::repeat>(repeat.is);
    const auto start = repeat.inputs.begin() + 1;
    const auto next = start + how.states;
    return {how.level,
            repeat.inputs[0],
            {start, next},
            {next, next + how.states},
            how.conditional ? std::optional(repeat.inputs.back()) : std::nullopt,
            how.stride};
}

std::vector<term> make_repeat(const loop_parts& parts) {
    term_list inputs{parts.count};
    std::ranges::copy(parts.start, std::back_inserter(inputs));
    std::ranges::copy(parts.body(), std::back_inserter(inputs));
    prim::repeat how{.stride = parts.stride,
                     .states = static_cast<std::uint16_t>(parts.start.size()),
                     .level = static_cast<std::uint8_t>(parts.level),
                     .conditional = parts.condition.has_value()};
    std::vector<term> states;
    for (; how.component < how.states; ++how.component)
        states.push_back(
            make_node(how, parts.start[how.component].type(), parts.shape_of(how.component), inputs));
    return states;
}

bool same_loop(const node& a, const node& b) {
    const auto* first = a.as<prim::repeat>();
    const auto* second = b.as<prim::repeat>();
    return first != nullptr && second != nullptr && first->level == second->level &&
           first->stride == second->stride &&
           std::ranges::equal(a.inputs, b.inputs, {}, &term::get, &term::get);
}

std::vector<const node*> nodes_of_level(std::span<const term> roots, int level) {
    std::vector<const node*> found;
    std::unordered_set<const node*> seen;
    std::vector<std::pair<const node*, std::size_t>> path;
    const auto enter = [&](const term& t) {
        if (!t.is_weak() && t.get()->depends_on(level) && seen.insert(t.get()).second)
            path.emplace_back(t.get(), 0);
    };
    for (const term& root : roots)
        for (enter(root); !path.empty();) {
            if (auto& [n, next] = path.back(); next < n->inputs.size()) {
                enter(n->inputs[next++]);
            } else {
                found.push_back(n);
                path.pop_back();
            }
        }
    return found;
}

std::vector<term> rewrite_level(std::span<const term> roots, int level, const node_rule& rule) {
    std::unordered_map<const node*, term> done;
    const auto current = [&](const term& t) { return t.get()->depends_on(level) ? done.at(t.get()) : t; };
    for (const node* n : nodes_of_level(roots, level)) {
        term_list inputs;
        std::ranges::transform(n->inputs, std::back_inserter(inputs), current);
        done[n] = rule(*n, std::move(inputs));
    }
    std::vector<term> rebuilt;
    std::ranges::transform(roots, std::back_inserter(rebuilt), current);
    return rebuilt;
}

} // namespace fusel::detail
