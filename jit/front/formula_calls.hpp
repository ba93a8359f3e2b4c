// Calls of formulas. Each thread remembers those that it has made, so that a like one needs no graph.
#pragma once

#include "ir/signature.hpp"

#include <fusel/detail/formula_call.hpp>

#include <mutex>

namespace fusel::detail {

/// One call, with all that a statement binds.
class formula_call final : public postponed_graph {
public:
    formula_call(const formula_code& code, const void* formula, std::span<term> arguments);

    [[nodiscard]] const term& graph() const override;
    [[nodiscard]] bool has_graph() const { return built_.get() != nullptr; }

    /// Calls with one serial have the same graph, but for its scalars, its buffers, and a shift of all the
    /// offsets in each buffer.
    std::uint64_t serial = 0;
    small_vector<std::uint64_t, 16> scalars; ///< as the graph's signature numbers them
    small_vector<const node*, 6> loads;      ///< of the arguments
    small_vector<const node*, 6> leaders;    ///< the first of those for each buffer

private:
    friend class known_calls;
    void build_once(number_trail& trail) const;

    const formula_code& code_;
    small_vector<std::uint64_t, 24> words_; ///< of the formula, and then of the numbers among the arguments
    small_vector<term, 4> arguments_;
    mutable std::once_flag once_;
    mutable term built_;
};

/// Null unless `value` is a call that has not been `expanded`.
inline const formula_call* call_in(const term& value) {
    return value.is_weak() ? nullptr : static_cast<const formula_call*>(value.get()->stands_for.get());
}

} // namespace fusel::detail
