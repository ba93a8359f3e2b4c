// Walks over graphs, and the few terms that every rule needs.
#pragma once

#include "front/derivatives.hpp"
#include "front/syntax.hpp"

#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

namespace fusel::detail::calculus {

/// A derivative. None stands for zeros.
using maybe_term = std::optional<term>;
using node_set = std::unordered_set<const node*>;
using node_test = std::function<bool(const node&)>;

/// Each after its inputs. Nothing is listed beneath a leaf.
std::vector<const node*> nodes_under(std::span<const term> roots, const node_test& is_leaf = {});

/// Those of `nodes` that have a derivative by a source, which is itself among them.
node_set active_among(std::span<const node* const> nodes, const node_test& is_source);

/// `roots`, with each node made anew by `rule` from what its inputs have become. A leaf gets no inputs.
std::vector<term> rebuilt(std::span<const term> roots,
                          const std::function<term(const node&, const term_list& inputs)>& rule,
                          const node_test& is_leaf = {});
/// `n` itself, if those are its inputs.
term with_inputs(const node& n, const term_list& inputs);

/// What `n` is made of by reshaping alone.
const node& before_reshaping(const node& n);
/// Whether it takes a pass of its own or a long loop, so that reading it is cheaper than making it again.
bool is_costly(const node& n);

term zeros(const dims& shape, dtype type);
term flipped(const term& a, std::size_t axis);

/// The sum of two cotangents of one node. A scatter into zeros takes the other as its base instead, so that
/// its cost follows its list.
term plus(const term& a, const term& b);

} // namespace fusel::detail::calculus
