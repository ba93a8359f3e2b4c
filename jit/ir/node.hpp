// The untyped expression graph: a node is one primitive applied to earlier nodes.
#pragma once

#include "ir/border_mode.hpp"

#include <fusel/detail/axis_map.hpp>
#include <fusel/detail/build.hpp>
#include <fusel/detail/ops.hpp>
#include <fusel/detail/term.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <cstdint>
#include <span>
#include <variant>

namespace fusel::detail {

template <class T, std::size_t N = 4>
using small_vector = boost::container::small_vector<T, N>;

/// How freely the elements of a reduction may be combined.
enum class ordering : std::uint8_t {
    commutative, ///< in any order
    associative, ///< as any tree, left to right
    sequential,  ///< one at a time
};

// The signature copies a primitive byte by byte, so none may have padding.
namespace prim {

/// Elements of a buffer. `buffer` is known only once a statement has numbered its storages.
struct load {
    std::int64_t buffer;
    std::int64_t offset;
    dims strides;
};

/// A scalar that is passed to the kernel. `slot` is numbered like `load::buffer`, so the planner cannot add
/// one.
struct argument {
    std::int64_t slot = -1;
};

/// A scalar that is written into the source.
struct constant {
    std::uint64_t bits;
};

/// A size from the shapes of the statement. It is passed to the kernel too, but equal ones share an argument.
struct extent {
    std::int64_t count;
};

/// 0, 1, 2, ... along its one axis.
struct iota {};

/// -before, 1 - before, ... along its one axis, as positions in [0, limit). A gather at these is a pad, a
/// shift or a roll, and lowers to plain index arithmetic.
struct border {
    std::int64_t before;
    std::int64_t limit;
    border_mode mode;
};

/// Elements that a scatter will overwrite before anyone reads them.
struct unset {};

/// An argument of a reduction's traced op, which has level 0, or of the body of a loop.
struct placeholder {
    static constexpr std::int64_t step = -1; ///< as `position`, in a loop

    std::int64_t position;
    std::int64_t level = 0;
};

/// Its inputs broadcast.
struct elementwise {
    op operation;
};

struct remap {
    std::array<axis_source, max_rank> sources;
};

struct reshape {};

/// Turns users' indices into positions in [0, extent). In raise mode a bad one becomes -1.
struct bound {
    std::int64_t extent;
    index_mode mode;
    bool reports;                ///< records a bad index on the device
    bool counts_from_end = true; ///< in raise mode, a negative index does
    std::array<char, 5> unused{};
};

/// (value, extent, index): is `value`, and records `index` as bad wherever `extent` is not negative.
struct report {};

/// (source, positions): NumPy's take_along_axis, with broadcasting on the other axes.
struct gather {
    std::int8_t axis;
    bool skips; ///< a position may be -1, which gives 0
};

/// (base, positions, values): `base`, updated along `axis` for each element of the broadcast positions and
/// values.
struct scatter {
    static constexpr std::int8_t flat =
        -1; ///< as `axis`: positions are row-major indices into the whole base
    std::int8_t axis;
    update how;
    bool skips; ///< a position may be -1, which writes nothing
    bool unique;
};

/// (table, keys): the slot of each key in an open-addressing table, claimed on first sight. -1 stays -1.
struct claim {};

/// A reduction, which keeps its axes with extent 1, or a scan. See `accumulation_inputs`.
struct accumulate {
    enum class form : std::uint8_t { reduce, inclusive_scan, exclusive_scan };

    /// If not 0, the reduced elements are cut into parts of this many. A reduction then gives one result for
    /// each part, along its first reduced axis; a scan starts each part from a carry.
    std::int64_t chunk = 0;
    op builtin = op::first_snippet; ///< the combining op, unless it is traced
    std::uint16_t states = 1;
    std::uint16_t elements = 1;
    std::uint16_t component = 0; ///< which state this node is
    std::uint8_t axes = 0;       ///< a bit for each
    form is = form::reduce;
    ordering order = ordering::commutative;
    /// Another kernel computes the same elements and the two must agree to the bit.
    bool reproducible = false;
    /// A scan in parts with no carries: the parts pass their totals on while they run.
    bool chained = false;
    /// If not 0, a reduction over one axis ends early, after about this many elements. Its last element is
    /// the same along the axis, and says how many count.
    std::uint8_t usual_count = 0;

    [[nodiscard]] bool traced() const { return builtin == op::first_snippet; }
    [[nodiscard]] bool is_scan() const { return is != form::reduce; }
    [[nodiscard]] bool covers(std::size_t axis) const { return (axes >> axis & 1) != 0; }
};

/// (count, starts, next states, perhaps a condition): a state after a loop. See `loop_parts`.
struct repeat {
    /// If not 0, the step rises by this much each time, and no kernel makes more than one.
    std::int64_t stride = 0;
    std::uint16_t states = 1;
    std::uint16_t component = 0; ///< which state this node is
    std::uint8_t level = 1;      ///< of the placeholders that it binds
    bool conditional = false;
    std::array<char, 2> unused{};
};

/// (operand), or (real parts, imaginary parts): work that is done whole, from memory to memory.
struct call {
    /// A sort runs along the last axis. A Fourier transform does not scale.
    enum class routine : std::uint8_t { sort, argsort, fourier, inverse_fourier };

    routine to;
    std::uint8_t axes = 0; ///< of a transform, a bit for each; none has extent 1
    std::uint8_t part = 0; ///< of a transform's result, which this node is

    [[nodiscard]] bool sorts() const { return to == routine::sort || to == routine::argsort; }
    [[nodiscard]] bool covers(std::size_t axis) const { return (axes >> axis & 1) != 0; }
};

} // namespace prim

constexpr const char* name_of(prim::call::routine routine) {
    return std::array{"sort", "argsort", "fft", "ifft"}[static_cast<std::size_t>(routine)];
}

using primitive = std::variant<prim::load, prim::argument, prim::constant, prim::extent, prim::iota,
                               prim::border, prim::unset, prim::placeholder, prim::elementwise, prim::remap,
                               prim::reshape, prim::bound, prim::report, prim::gather, prim::scatter,
                               prim::claim, prim::accumulate, prim::call, prim::repeat>;

using term_list = small_vector<term, 3>;

/// A graph that is built only if it is needed.
class postponed_graph {
public:
    postponed_graph() = default;
    postponed_graph(const postponed_graph&) = delete;
    postponed_graph& operator=(const postponed_graph&) = delete;
    virtual ~postponed_graph() = default;

    /// Any thread may ask, and all get the same nodes.
    [[nodiscard]] virtual const term& graph() const = 0;
};

struct node {
    template <class Primitive>
    node(const Primitive& is, dtype type, const dims& shape) : is(is), type(type), shape(shape) {}

    primitive is;
    dtype type;
    dims shape;
    term_list inputs;
    /// A bit for each level of placeholders that it depends on. It has a value only inside their op or loop.
    std::uint32_t symbolic = 0;

    // What a statement binds at each run; no plan depends on them.
    scalar value{};                    ///< of an argument
    std::shared_ptr<storage> memory{}; ///< of a load
    std::uint64_t version = 0;         ///< of `memory` when the load was built
    /// If set, the node has only the type and shape of that graph, and is never an input.
    std::unique_ptr<const postponed_graph> stands_for{};

    mutable std::atomic<std::uint32_t> references = 1;
    mutable const node* next_doomed = nullptr; ///< links the nodes that are being destroyed

    // A statement makes and drops more nodes than malloc's own cache for a thread holds.
    static void* operator new(std::size_t bytes);
    static void operator delete(void* memory) noexcept;

    template <class P>
    [[nodiscard]] const P* as() const {
        return std::get_if<P>(&is);
    }
    [[nodiscard]] const node& input(std::size_t i) const { return *inputs[i].get(); }
    [[nodiscard]] bool depends_on(int level) const { return (symbolic >> level & 1) != 0; }
};

inline bool is_op(const node& n, op operation) {
    const auto* how = n.as<prim::elementwise>();
    return how != nullptr && how->operation == operation;
}

/// The inputs of an accumulation, in their order. A built-in one has no start, step or merge.
struct accumulation_inputs {
    std::span<const term> elements; ///< all of one shape
    std::span<const term> start;
    std::span<const term> step;  ///< (states, elements) to states
    std::span<const term> merge; ///< (states, states) to states; unused if the ordering is sequential
    std::span<const term> carry; ///< in place of `start`: an array of them, or one for each part of a scan

    [[nodiscard]] term_list joined() const;
};

accumulation_inputs inputs_of(const node& accumulation);

/// Whether it is an accumulation that rounds, so that the order of its steps shows in its result.
bool depends_on_grouping(const node& n);

/// Whether it adds floating numbers, whatever built it.
bool is_floating_sum(const node& n);

/// A complex node is made for each part, which is right for any primitive that only moves or adds elements.
term make_node(const primitive& is, dtype type, const dims& shape, term_list inputs = {});
/// As `make_node`, without the copies of a variant and a list, which cost more than the rest of it.
template <class Primitive, std::same_as<term>... Inputs>
[[gnu::always_inline]] inline term make_in_place(const Primitive& is, dtype type, const dims& shape,
                                                 Inputs&&... inputs) {
    if (is_complex(type) || (inputs.get()->symbolic || ...)) [[unlikely]]
        return make_node(is, type, shape, {inputs...});
    static_assert(sizeof...(Inputs) <= term_list::static_capacity &&
                  !std::same_as<Primitive, prim::placeholder>);
    auto* made = new node(is, type, shape);
    (made->inputs.emplace_back(std::forward<Inputs>(inputs)), ...);
    return term(made);
}
inline term make_load(const prim::load& layout, dtype type, const dims& shape,
                      const std::shared_ptr<storage>& memory, std::uint64_t version) {
    auto* made = new node(layout, type, shape);
    made->memory = memory;
    made->version = version;
    return term(made);
}
/// Moves from `operands`.
term make_elementwise(op operation, dtype type, const dims& shape, std::span<term> operands);
/// Another reference to `n`.
term share(const node& n);
term make_constant(scalar value);
/// With an `origin`, a formula may bind any other number here that converts to this type. So give one only
/// if the graph depends on no more than that the number converts.
inline term make_argument(scalar value, std::uint32_t origin = 0) {
    auto* made = new node(prim::argument{}, value.type, {});
    made->value.origin = origin;
    made->value.type = value.type; // one by one, or the copy would wait for the caller's stores
    made->value.bits = value.bits;
    made->value.imaginary_bits = value.imaginary_bits;
    return term(made);
}
term placeholder(int position, dtype type);
/// Each element is its index along `axis`; the other extents are 1.
term make_iota(std::int64_t extent, std::size_t axis, std::size_t rank, dtype type);

/// One node for each state. They share one loop wherever they meet in a kernel.
std::vector<term> make_accumulation(prim::accumulate how, const accumulation_inputs& inputs);

/// int32 if that holds every index below `extent` with room to spare, else int64.
dtype index_type(std::int64_t extent);

} // namespace fusel::detail
