#include "ir/node.hpp"

#include "ir/parts.hpp"
#include "ir/repeat.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail {

namespace {

struct spare_nodes {
    struct link {
        link* next;
    };
    /// About a megabyte, which holds the graphs of a long step.
    static constexpr std::size_t most = 2048;

    link* first;
    std::size_t room; ///< 0 until the thread allocates, and again once it has begun to exit
    bool opened;
};

constinit thread_local spare_nodes spares{};

void open_spares() {
    struct closer {
        ~closer() {
            for (spares.room = 0; spares.first != nullptr;)
                ::operator delete(std::exchange(spares.first, spares.first->next));
        }
    };
    thread_local const closer at_exit;
    spares.room = spare_nodes::most;
    spares.opened = true;
}

void keep_spare(void* memory) noexcept {
    if (spares.room == 0)
        return ::operator delete(memory);
    --spares.room;
    spares.first = new (memory) spare_nodes::link{spares.first};
}

std::uint32_t free_levels(const node& n) {
    constexpr std::uint32_t of_op = 1;
    if (const auto* argument = n.as<prim::placeholder>())
        return 1U << argument->level;
    std::uint32_t levels = 0;
    for (const term& input : n.inputs)
        levels |= input.get()->symbolic;
    if (levels == 0)
        return 0;
    const auto refuse_in_op = [&](const char* what) {
        if ((levels & of_op) != 0)
            fail<error>("the op of a reduce, fold or scan cannot {} its arguments", what);
    };
    if (const auto* how = n.as<prim::accumulate>()) {
        const auto in_op = [](const term& input) { return input.get()->depends_on(0); };
        if (std::none_of(n.inputs.begin(), n.inputs.begin() + how->elements, in_op))
            levels &= ~of_op;
    }
    if (n.as<prim::accumulate>() != nullptr || n.as<prim::scatter>() != nullptr)
        refuse_in_op("itself reduce, scan or put");
    if (n.as<prim::call>() != nullptr)
        refuse_in_op("sort or transform");
    if (const auto* how = n.as<prim::repeat>()) {
        refuse_in_op("run a loop on");
        levels &= ~(1U << how->level);
    }
    return levels;
}

} // namespace

// g++ takes these two for a mismatched pair if it inlines only one.
[[gnu::noinline]] void* node::operator new(std::size_t bytes) {
    if (spares.first != nullptr) {
        ++spares.room;
        return std::exchange(spares.first, spares.first->next);
    }
    if (!spares.opened)
        open_spares();
    return ::operator new(bytes);
}

[[gnu::noinline]] void node::operator delete(void* memory) noexcept {
    keep_spare(memory);
}

term::term(const term& other) noexcept : node_(other.node_) {
    take_weak_value(other);
    if (node_ != nullptr)
        node_->references.fetch_add(1, std::memory_order_relaxed);
}

// A graph may be a chain of any length, so it is torn down with a list instead of by recursion.
[[gnu::flatten]] void term::drop() noexcept {
    // Whoever holds the only reference has nobody to race with.
    const auto was_last = [](const node* n) {
        return n != nullptr && (n->references.load(std::memory_order_acquire) == 1 ||
                                n->references.fetch_sub(1, std::memory_order_acq_rel) == 1);
    };
    if (!was_last(node_))
        return;
    for (const node* doomed = node_; doomed != nullptr;) {
        auto* const n = const_cast<node*>(doomed);
        doomed = n->next_doomed;
        for (term& input : n->inputs)
            if (const node* released = input.release(); was_last(released))
                released->next_doomed = std::exchange(doomed, released);
        n->~node();
        keep_spare(n);
    }
}

const term& term::expanded() const {
    return node_ != nullptr && node_->stands_for != nullptr ? node_->stands_for->graph() : *this;
}

dtype term::type() const {
    return node_ != nullptr ? node_->type : value_.type;
}

const dims& term::shape() const {
    static constexpr dims no_axes;
    return node_ != nullptr ? node_->shape : no_axes;
}

term make_node(const primitive& is, dtype type, const dims& shape, term_list inputs) {
    if (is_complex(type))
        return for_both_parts([&](part which) {
            term_list parts;
            for (const term& input : inputs)
                parts.push_back(part_of(input, which));
            return make_node(is, real_type(type), shape, std::move(parts));
        });
    auto made = std::make_unique<node>(is, type, shape);
    made->inputs = std::move(inputs);
    made->symbolic = free_levels(*made);
    return term(made.release());
}

term make_elementwise(op operation, dtype type, const dims& shape, std::span<term> operands) {
    auto made = std::make_unique<node>(prim::elementwise{operation}, type, shape);
    for (term& operand : operands)
        made->symbolic |= made->inputs.emplace_back(std::move(operand)).get()->symbolic;
    return term(made.release());
}

term share(const node& n) {
    n.references.fetch_add(1, std::memory_order_relaxed);
    return term(&n);
}

term make_constant(scalar value) {
    if (is_complex(value.type))
        return for_both_parts([&](part which) { return make_constant(part_of(value, which)); });
    return make_in_place(prim::constant{value.bits}, value.type, {});
}

term placeholder(int position, dtype type) {
    return make_node(prim::placeholder{position}, type, {});
}

term make_iota(std::int64_t extent, std::size_t axis, std::size_t rank, dtype type) {
    term line = make_node(prim::iota{}, type, extent);
    if (rank == 1)
        return line;
    return make_node(prim::reshape{}, type, with_extent(ones_of_rank(rank), axis, extent), {std::move(line)});
}

term_list accumulation_inputs::joined() const {
    term_list all;
    for (const std::span<const term> part : {elements, start, step, merge, carry})
        all.insert(all.end(), part.begin(), part.end());
    return all;
}

accumulation_inputs inputs_of(const node& accumulation) {
    const auto& how = std::get<prim::accumulate>(accumulation.is);
    const std::span<const term> all(accumulation.inputs.data(), accumulation.inputs.size());
    const std::size_t traced = how.traced() ? how.states : 0;
    const std::span<const term> rest = all.subspan(how.elements);
    return {all.first(how.elements), rest.first(traced), rest.subspan(traced, traced),
            rest.subspan(2 * traced, traced), rest.subspan(3 * traced)};
}

bool is_floating_sum(const node& n) {
    const auto* how = n.as<prim::accumulate>();
    if (how == nullptr || !is_floating(n.type) || how->states != 1 || how->order != ordering::commutative)
        return false;
    if (!how->traced())
        return how->builtin == op::add;
    const node& merge = *inputs_of(n).merge[0].get();
    return merge.as<prim::elementwise>() != nullptr && merge.as<prim::elementwise>()->operation == op::add &&
           merge.input(0).as<prim::placeholder>() != nullptr &&
           merge.input(1).as<prim::placeholder>() != nullptr;
}

bool depends_on_grouping(const node& n) {
    const auto* how = n.as<prim::accumulate>();
    if (how == nullptr || how->order == ordering::sequential)
        return false;
    const auto rounds = [](op operation, dtype type) {
        using enum op;
        return is_floating(type) && operation != select && operation != minimum && operation != maximum &&
               operation != fmin && operation != fmax;
    };
    if (!how->traced())
        return rounds(how->builtin, n.type);
    return std::ranges::any_of(nodes_of_level(inputs_of(n).merge, 0), [&](const node* each) {
        const auto* elementwise = each->as<prim::elementwise>();
        return elementwise != nullptr && rounds(elementwise->operation, each->type);
    });
}

std::vector<term> make_accumulation(prim::accumulate how, const accumulation_inputs& inputs) {
    how.elements = static_cast<std::uint16_t>(inputs.elements.size());
    how.states = static_cast<std::uint16_t>(how.traced() ? inputs.start.size() : 1);
    dims shape = inputs.elements[0].shape();
    if (!how.is_scan()) {
        std::int64_t reduced = 1;
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            if (how.covers(axis))
                reduced *= std::exchange(shape[axis], 1);
        if (how.chunk != 0)
            shape[std::countr_zero(how.axes)] = ceil_div(reduced, how.chunk);
    }
    std::vector<term> states;
    for (how.component = 0; how.component < how.states; ++how.component) {
        const dtype type = (how.traced() ? inputs.start : inputs.elements)[how.component].type();
        states.push_back(make_node(how, type, shape, inputs.joined()));
    }
    return states;
}

dtype index_type(std::int64_t extent) {
    return extent < std::int64_t{1} << 30 ? dtype::i32 : dtype::i64;
}

} // namespace fusel::detail
