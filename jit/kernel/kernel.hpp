// One kernel's work as scalar code: loop variables, SSA values over them, and stores.
// Views are gone at this level; all that is left of them is the address of each load.
#pragma once

#include "ir/footprint.hpp"
#include "ir/node.hpp"

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

namespace fusel::detail {

using value_id = std::int32_t;

/// A loop variable. They are the first values of a kernel, so each is also its own value_id.
using variable = value_id;
using variable_list = small_vector<variable, max_rank>;
inline constexpr variable no_variable = -1;
inline constexpr variable max_variables = 31;

/// A bit for each variable, and one for the placeholders of a reduction's op.
using variable_set = std::uint32_t;
inline constexpr variable_set on_placeholders = 1U << max_variables;

constexpr variable_set bit(variable v) {
    return v == no_variable ? 0 : 1U << v;
}
variable_set set_of(const variable_list& variables);

/// offset + sum of coefficient * atom. An atom is a variable, a quotient, a border or a position.
struct affine {
    struct summand {
        value_id atom;
        std::int64_t coefficient;
        friend bool operator==(const summand&, const summand&) = default;
    };
    std::int64_t offset = 0;
    small_vector<summand> terms{}; ///< sorted by atom

    static affine of(value_id atom) { return {0, {{atom, 1}}}; }
    /// *this += factor * other
    affine& add(const affine& other, std::int64_t factor = 1);
    [[nodiscard]] std::int64_t coefficient(value_id atom) const;
    [[nodiscard]] bool is_of_variables() const { return terms.empty() || terms.back().atom < max_variables; }

    friend bool operator==(const affine&, const affine&) = default;
};

enum class opcode : std::uint8_t {
    variable,
    quotient,    ///< at / immediate
    border,      ///< `at`, brought into [0, limit); immediate is the border_mode
    inside,      ///< whether `at` is in [0, limit)
    position,    ///< operand 0, a computed integer that is known to be in range, as an atom
    index,       ///< `at` as a number
    constant,    ///< immediate holds the bits
    argument,    ///< immediate is the scalar's slot
    extent,      ///< immediate is the number
    placeholder, ///< immediate is its position
    carried,     ///< state `immediate` of a repeat, as a step finds it; -1 is the number of the step
    load,        ///< from buffer `immediate` at `at`
    elementwise, ///< immediate is the op
    loop,        ///< kernel::loops[immediate]; the operands are everything that it uses
    state,       ///< state `immediate` of the loop in operand 0
    report,      ///< (value, bad, index, extent): the value; records the index where `bad`
    claim,       ///< the slot of key operand 0 in buffer `immediate`, which has operand 1 slots
};

using value_list = small_vector<value_id>;

struct value {
    opcode code;
    dtype type = dtype::i64; ///< atoms have the kernel's index type instead
    std::int64_t immediate = 0;
    value_list operands{};
    affine at{};
    std::int64_t limit = 0; ///< an atom lies in [0, limit)
    variable_set depends = 0;

    [[nodiscard]] bool is(op operation) const {
        return code == opcode::elementwise && static_cast<op>(immediate) == operation;
    }

    [[nodiscard]] border_mode mode() const { return static_cast<border_mode>(immediate); }

    /// Of a constant.
    [[nodiscard]] scalar number() const {
        scalar result;
        result.type = type;
        result.bits = static_cast<std::uint64_t>(immediate);
        return result;
    }

    friend bool operator==(const value&, const value&) = default;
};

/// A reduction, a scan or a repeat at one index.
struct loop {
    const node* source;
    prim::accumulate how;
    variable_list variables; ///< slowest first
    value_list elements{}, start{}, step{}, merge{}, carry{};
    std::optional<value_id> count{}; ///< the trips of a *bounded* loop, which every repeat is
    // A repeat has no elements. Its `step` is over these, which depend on its one variable.
    value_list carried{};
    value_id counter = 0;
    std::optional<value_id> condition{};
    std::optional<std::int64_t> chain_table{}; ///< the buffer of a chained scan
    value_id self = 0;
    std::vector<const node*> states{}; ///< the nodes, `source` and its siblings, that are read from it

    [[nodiscard]] bool is_floating_sum() const { return detail::is_floating_sum(*source); }
    [[nodiscard]] bool is_repeat() const { return source->as<prim::repeat>() != nullptr; }
};

struct store {
    std::int64_t buffer;
    affine at;
    value_id value;
    std::optional<value_id> only_if{};
    update how = update::replace;
    bool scatters = false; ///< the address comes from data, so several points may share it
    bool in_pass = false;  ///< it runs in the loop of the first passes, and shares their loads
    bool is_early = false; ///< it runs in a loop over the row before that of the other stores
};

/// How the updates of a scatter are kept from trampling one another.
enum class scatter_method : std::uint8_t {
    none,   ///< no two go to one address, or they write the same value
    serial, ///< one thread walks the scattered axis in order
    atomic,
    bins, ///< each group collects its updates in local memory, then adds them atomically
};

/// Every point of the `outer` variables is independent. A *pass* is a reduction over the `inner` variables
/// for one such point; the stores follow the passes, at that point or in a loop of their own over `inner`.
/// Any other loop runs serially wherever its value is needed.
struct kernel {
    std::deque<value> values; ///< a reference to one outlives the adding of others
    std::vector<loop> loops;
    std::vector<store> stores;
    variable variable_count = 0;

    variable_list outer;
    variable_list inner;
    bool stores_inside = false;
    std::vector<value_id> passes; ///< in the order of need
    std::vector<value_id> scans;  ///< run in the loop of the stores

    /// An outer variable that picks which part of the inner range, of `chunk` elements, to run over.
    variable part = no_variable;
    std::int64_t chunk = 0;

    scatter_method scatter = scatter_method::none;

    /// For each buffer that is loaded from, how many elements it is known to have.
    std::map<std::int64_t, std::int64_t> known_sizes;
    /// As in its statement.
    std::set<std::int64_t> moving;

    kernel();
    /// Returns no_variable if there are too many.
    variable add_variable(std::int64_t limit, std::int64_t usual_extent = 0);
    /// The id of `v`, which is shared with any equal value.
    value_id intern(value v);

    /// Of a bounded loop this is the usual count of trips, which serves for costs and never for bounds.
    [[nodiscard]] std::int64_t extent(variable v) const {
        return usual_[v] != 0 ? usual_[v] : values[v].limit;
    }
    [[nodiscard]] bool is_inner(variable v) const { return (set_of(inner) & bit(v)) != 0; }
    /// The product of the extents; a double, since nested loops may overflow any integer.
    [[nodiscard]] double points(variable_set variables) const;
    [[nodiscard]] variable_set depends(const affine& at) const;
    [[nodiscard]] footprint footprint_of(const affine& at) const;
    [[nodiscard]] const loop& loop_at(value_id id) const { return loops[values[id].immediate]; }

    /// The passes, in groups that each need only the groups before.
    [[nodiscard]] std::vector<value_list> rounds() const;
    /// Some pass does not commute, so lanes and threads combine strictly left to right.
    [[nodiscard]] bool is_ordered() const;
    /// The pass, if it is bounded. There is then no other.
    [[nodiscard]] const loop* bounded_pass() const;
    /// The first of `scans`, if they are chained.
    [[nodiscard]] const loop* chained_scan() const;
    /// The length of the table of such a scan: a counter, and at most two words for each state of each tile.
    [[nodiscard]] std::int64_t chain_words(const loop& scan) const;
    /// Whether a value comes from memory, a reduction's op or a repeat, and not from indices alone.
    [[nodiscard]] bool comes_from_data(value_id id) const;

    /// The operands of a value, and the atoms of its address.
    [[nodiscard]] value_list inputs(value_id id) const;
    [[nodiscard]] value_list roots() const;
    /// Everything that `from` needs, itself included, inputs first.
    [[nodiscard]] std::vector<value_id> cone(const value_list& from) const;
    /// Visits `from` and, wherever `visit` returns true, the operands too; each value once.
    void descend(value_list from, const std::function<bool(value_id)>& visit) const;

private:
    std::unordered_multimap<std::size_t, value_id> by_hash_;
    std::array<std::int64_t, max_variables> usual_{};
};

/// The values that `stores` use directly.
value_list roots_of(std::span<const store> stores);

/// The two factors of a floating product or square; none for any other value.
value_list factors_of(const value& v);

/// Fuses neighbouring variables that only ever appear as one row-major index, so a contiguous N-D map is 1-D.
void merge_variables(kernel& k);

} // namespace fusel::detail
