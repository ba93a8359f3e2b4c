// Loop nodes, and the graphs over placeholders that are their bodies.
#pragma once

#include "ir/node.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace fusel::detail {

inline constexpr int deepest_level = 31;

/// `state = start; for (step = 0; step < count && condition; ++step) state = next`, for each element. All are
/// real and strong, and the count and the condition broadcast to every state.
struct loop_parts {
    /// Of its placeholders: from 1, and other than that of any loop whose placeholders it reads, or that
    /// reads its own.
    int level = 1;
    term count; ///< int32 or int64
    std::vector<term> start{};
    std::vector<term> next{};        ///< over the states and the step
    std::optional<term> condition{}; ///< over the states
    std::int64_t stride = 0;         ///< see prim::repeat

    /// The terms that are computed at each step.
    [[nodiscard]] std::vector<term> body() const;
    /// What state `i` broadcasts to, if its placeholder is no larger.
    [[nodiscard]] dims shape_of(std::size_t i) const;
};

term state_placeholder(int level, std::size_t state, dtype type, const dims& shape);
/// Of rank 0, and of the type of the count.
term step_placeholder(int level, dtype type);

loop_parts loop_of(const node& repeat);
/// A node for each state. Each placeholder must have exactly the shape of its state.
std::vector<term> make_repeat(const loop_parts& parts);
/// Whether both are states of one loop.
bool same_loop(const node& a, const node& b);

/// The nodes under `roots` that depend on a placeholder of `level`, each after its inputs.
std::vector<const node*> nodes_of_level(std::span<const term> roots, int level);

using node_rule = std::function<term(const node& original, term_list inputs)>;
/// `roots`, with each of those nodes made anew by `rule`, from what its inputs have become.
std::vector<term> rewrite_level(std::span<const term> roots, int level, const node_rule& rule);

} // namespace fusel::detail
