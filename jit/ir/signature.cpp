#include "ir/signature.hpp"

#include "ir/shapes.hpp"

#include <boost/container_hash/hash.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/range.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

// The words are, for each output, its graph and its layout; and then a trailer, which comes last because its
// counts are known last. A graph is a head, a shape, a primitive and the graphs of its inputs; or just a head
// that names an earlier node. This is on the path of every statement, so nothing is written that follows from
// the rest: neither the strides of absent axes, nor the shape of an elementwise node.

namespace fusel::detail {
namespace {

/// Planning takes seconds and hundreds of megabytes at this size.
constexpr std::size_t most_nodes = 1'000'000;

struct head {
    static constexpr std::uint8_t repeated = UINT8_MAX; ///< as `primitive`

    std::uint8_t primitive;
    dtype type;
    std::uint16_t rank;
    std::uint32_t inputs; ///< how many; or the number of the repeated node
};

struct trailer {
    std::uint64_t outputs;
    std::int64_t buffers;
    math_mode math;
    std::array<char, 3> unused{};
    std::uint32_t moving = 0; ///< how many words before this one number the moving buffers
};

template <class T>
constexpr std::size_t words_in = std::is_empty_v<T> ? 0 : (sizeof(T) + 7) / 8;

/// Numbers by address. Most statements have so few that a search is quicker than hashing.
class numbering {
public:
    [[nodiscard]] const std::uint64_t* find(const void* address) const {
        for (const auto& [known, number] : std::span(few_.data(), count_))
            if (known == address)
                return &number;
        return rest_ == nullptr ? nullptr : find_in_rest(address);
    }

    void add(const void* address, std::uint64_t number) {
        if (count_ < few_.size())
            few_[count_++] = {address, number};
        else
            add_to_rest(address, number);
    }

private:
    struct entry {
        const void* address;
        std::uint64_t number;
    };
    using table = std::unordered_map<const void*, std::uint64_t>;

    [[gnu::noinline]] const std::uint64_t* find_in_rest(const void* address) const {
        const auto found = rest_->find(address);
        return found == rest_->end() ? nullptr : &found->second;
    }

    [[gnu::noinline]] void add_to_rest(const void* address, std::uint64_t number) {
        if (rest_ == nullptr)
            rest_ = std::make_unique<table>();
        rest_->emplace(address, number);
    }

    std::array<entry, 32> few_;
    std::size_t count_ = 0;
    std::unique_ptr<table> rest_;
};

/// Passed by value, so that it stays in a register: any store of a word might change a member.
template <class T>
[[nodiscard]] std::uint64_t* put(std::uint64_t* cursor, const T& object) {
    if constexpr (!std::is_empty_v<T>) {
        static_assert(std::has_unique_object_representations_v<T>);
        cursor[words_in<T> - 1] = 0;
        std::memcpy(cursor, &object, sizeof object);
    }
    return cursor + words_in<T>;
}

[[nodiscard]] std::uint64_t* put_all(std::uint64_t* cursor, const dims& numbers) {
    for (const std::int64_t number : numbers)
        cursor = put(cursor, number);
    return cursor;
}

/// Word by word, since a copy of a whole one that was just made would wait for its stores.
[[nodiscard]] std::uint64_t* put_trailer(std::uint64_t* cursor, std::uint64_t outputs, std::int64_t buffers,
                                         math_mode math) {
    static_assert(offsetof(trailer, math) == 2 * sizeof(std::uint64_t) && words_in<trailer> == 3);
    return put(put(put(cursor, outputs), buffers), math);
}

/// The operands of a user's statement.
struct stored_operands {
    bindings& bound;

    static storage* buffer_of(const node& load) { return load.memory.get(); }
    static storage* buffer_of(const output_request& output) { return output.target->memory.get(); }
    static const node& value_of(const output_request& output) { return *output.value; }
    static const region& layout_of(const output_request& output) { return *output.target; }
    static std::int64_t replaceable(const output_request& output) { return output.replaceable; }
    static const void* address_of(const storage* memory) { return memory; }

    [[nodiscard]] auto& buffers() const { return bound.buffers; }
    void add(const access_site& site) const {
        bound.sites.push_back(site);
        if (!site.writes)
            bound.loads.push_back(site.elements);
    }
    [[nodiscard]] std::int64_t slot_for(const node& argument) const {
        bound.scalars.push_back(argument.value.bits);
        bound.arguments.push_back(&argument);
        return std::ssize(bound.scalars) - 1;
    }
};

/// The operands of a statement that has numbered them already.
struct numbered_operands {
    renumbered& made;
    std::vector<char> addresses; ///< one for each buffer

    static std::int64_t buffer_of(const node& load) { return load.as<prim::load>()->buffer; }
    static std::int64_t buffer_of(const statement::output& output) { return output.target.buffer; }
    static const node& value_of(const statement::output& output) { return *output.value.get(); }
    static const destination& layout_of(const statement::output& output) { return output.target; }
    static std::int64_t replaceable(const statement::output& output) { return output.target.replaceable; }
    [[nodiscard]] const void* address_of(std::int64_t buffer) const { return &addresses[buffer]; }

    [[nodiscard]] auto& buffers() const { return made.buffers; }
    void add(const access_site& site) const { made.sites.push_back(site); }
    [[nodiscard]] std::int64_t slot_for(const node& argument) const {
        made.scalars.push_back(argument.as<prim::argument>()->slot);
        return std::ssize(made.scalars) - 1;
    }
};

template <class Operands>
class encoder {
public:
    encoder(signature& key, Operands operands) : words_(key.words), operands_(std::move(operands)) {
        words_.resize(words_.capacity(), boost::container::default_init);
    }

    template <class Output>
    void write(std::span<const Output> outputs, math_mode math) {
        std::uint64_t* cursor = words_.data();
        for (const Output& each : outputs) {
            const node& value = Operands::value_of(each);
            cursor = put_layout(with_room(put_graph(cursor, &value)), Operands::buffer_of(each),
                                Operands::layout_of(each), value, true);
            cursor = put(cursor, Operands::replaceable(each));
        }
        cursor = put_trailer(with_room(cursor), outputs.size(), std::ssize(operands_.buffers()), math);
        words_.resize(cursor - words_.data());
    }

    void write(std::span<const term> values) {
        std::uint64_t* cursor = words_.data();
        for (const term& each : values)
            if (!each.is_weak())
                cursor = put_graph(cursor, each.get());
        words_.resize(cursor - words_.data());
    }

private:
    /// For one node, one layout or the trailer.
    [[nodiscard]] std::uint64_t* with_room(std::uint64_t* cursor) {
        constexpr std::size_t room = words_in<head> + max_rank + words_in<primitive>;
        const auto used = static_cast<std::size_t>(cursor - words_.data());
        if (used + room <= words_.size()) [[likely]]
            return cursor;
        words_.resize(2 * used + room, boost::container::default_init);
        return words_.data() + used;
    }

    [[nodiscard]] std::uint64_t* put_graph(std::uint64_t* cursor, const node* next) {
        small_vector<const node*, 32> waiting;
        for (;;) {
            cursor = with_room(cursor);
            if (const std::uint64_t* earlier = number_if_repeated(*next)) {
                cursor = put(cursor, head{head::repeated, {}, 0, static_cast<std::uint32_t>(*earlier)});
            } else if (cursor = put_node(cursor, *next); !next->inputs.empty()) {
                for (std::size_t i = next->inputs.size(); --i > 0;)
                    waiting.push_back(&next->input(i));
                next = &next->input(0);
                continue;
            }
            if (waiting.empty())
                return cursor;
            next = waiting.back();
            waiting.pop_back();
        }
    }

    /// Numbers `n` if it is new.
    const std::uint64_t* number_if_repeated(const node& n) {
        if (n.references.load(std::memory_order_relaxed) > 1) {
            if (const std::uint64_t* earlier = nodes_.find(&n))
                return earlier;
            nodes_.add(&n, count_);
        }
        if (++count_ > most_nodes)
            fail<error>("a statement may have at most {} operations and operands; eval a part of it first",
                        most_nodes);
        return nullptr;
    }

    [[nodiscard]] std::uint64_t* put_layout(std::uint64_t* cursor, auto buffer, const auto& layout,
                                            const node& elements, bool writes) {
        auto& buffers = operands_.buffers();
        const std::uint64_t* seen = storages_.find(operands_.address_of(buffer));
        cursor = put(cursor, seen != nullptr ? *seen : buffers.size());
        if (seen == nullptr) {
            storages_.add(operands_.address_of(buffer), buffers.size());
            buffers.push_back(buffer);
        }
        operands_.add({static_cast<std::uint32_t>(cursor - words_.data()), writes, &elements});
        return put_all(put(cursor, layout.offset), layout.strides);
    }

    [[nodiscard]] std::uint64_t* put_node(std::uint64_t* cursor, const node& n) {
        head about{static_cast<std::uint8_t>(n.is.index()), n.type, 0,
                   static_cast<std::uint32_t>(n.inputs.size())};
        if (const auto* elementwise = n.as<prim::elementwise>())
            return put(put(cursor, about), *elementwise);
        about.rank = static_cast<std::uint16_t>(n.shape.size());
        cursor = put_all(put(cursor, about), n.shape);
        if (const auto* load = n.as<prim::load>())
            return put_layout(cursor, Operands::buffer_of(n), *load, n, false);
        if (n.as<prim::argument>() != nullptr)
            return put(cursor, prim::argument{operands_.slot_for(n)});
        return std::visit([cursor](const auto& is) { return put(cursor, is); }, n.is);
    }

    decltype(signature::words)& words_;
    Operands operands_;
    std::uint64_t count_ = 0;
    numbering nodes_;
    numbering storages_;
};

template <class T>
T take(const std::uint64_t*& cursor) {
    T object{};
    if constexpr (!std::is_empty_v<T>)
        std::memcpy(static_cast<void*>(&object), cursor, sizeof object);
    cursor += words_in<T>;
    return object;
}

dims take_dims(std::size_t rank, const std::uint64_t*& cursor) {
    dims numbers;
    while (numbers.size() < rank)
        numbers.push_back(take<std::int64_t>(cursor));
    return numbers;
}

prim::load take_layout(std::size_t rank, const std::uint64_t*& cursor) {
    return {take<std::int64_t>(cursor), take<std::int64_t>(cursor), take_dims(rank, cursor)};
}

primitive take_primitive(const head& about, const std::uint64_t*& cursor) {
    primitive result;
    boost::hana::for_each(
        boost::hana::range_c<std::size_t, 0, std::variant_size_v<primitive>>, [&](auto index) {
            using Primitive = std::variant_alternative_t<index.value, primitive>;
            if (index.value == about.primitive)
                result = std::same_as<Primitive, prim::load> ? primitive(take_layout(about.rank, cursor))
                                                             : take<Primitive>(cursor);
        });
    return result;
}

/// Rebuilds graphs, with equal nodes merged.
class decoder {
public:
    explicit decoder(std::vector<term>& nodes) : nodes_(nodes) {}

    term take_graph(const std::uint64_t*& cursor) {
        std::vector<unfinished> path;
        for (;;) {
            const std::uint64_t* start = cursor;
            const auto about = take<head>(cursor);
            if (about.primitive == head::repeated && path.empty())
                return nodes_[merged_as_[about.inputs]];
            if (about.primitive == head::repeated) {
                path.back().add_input(nodes_, merged_as_[about.inputs]);
            } else {
                const dims shape = take_dims(about.rank, cursor);
                const primitive is = take_primitive(about, cursor);
                path.push_back({about, shape, is, merged_as_.size(), {start, cursor}});
                merged_as_.emplace_back();
            }
            while (path.back().inputs.size() == path.back().about.inputs) {
                const std::uint64_t place = finish(std::move(path.back()));
                path.pop_back();
                if (path.empty())
                    return nodes_[place];
                path.back().add_input(nodes_, place);
            }
        }
    }

private:
    using identity = std::vector<std::uint64_t>;

    struct unfinished {
        head about;
        dims shape;
        primitive is;
        std::size_t number;
        identity words; ///< its own, and then the places of its inputs
        term_list inputs{};

        void add_input(const std::vector<term>& nodes, std::uint64_t place) {
            words.push_back(place);
            inputs.push_back(nodes[place]);
        }
    };

    std::uint64_t finish(unfinished n) {
        if (std::holds_alternative<prim::elementwise>(n.is))
            n.shape = broadcast_shapes({n.inputs.data(), n.inputs.size()}, "decode");
        const auto [entry, is_new] = known_.try_emplace(std::move(n.words), nodes_.size());
        if (is_new)
            nodes_.push_back(make_node(n.is, n.about.type, n.shape, std::move(n.inputs)));
        return merged_as_[n.number] = entry->second;
    }

    std::vector<term>& nodes_;
    std::vector<std::uint64_t> merged_as_; ///< for each node as written, its place in `nodes_`
    std::unordered_map<identity, std::uint64_t, boost::hash<identity>> known_;
};

trailer trailer_of(const signature& key) {
    const std::uint64_t* cursor = key.words.data() + key.words.size() - words_in<trailer>;
    return take<trailer>(cursor);
}

/// Of a signature that has none that move.
void finish_with(signature& key, std::int64_t buffers, const std::set<std::int64_t>& moving) {
    trailer counts = trailer_of(key);
    counts.buffers = buffers;
    counts.moving = static_cast<std::uint32_t>(moving.size());
    key.words.insert(key.words.end() - words_in<trailer>, moving.begin(), moving.end());
    std::ignore = put(key.words.data() + key.words.size() - words_in<trailer>, counts);
    key.seal();
}

} // namespace

// Unlike std::hash, this keeps the multiplies out of the chain from word to word.
void signature::seal() {
    std::uint64_t sum = 0;
    for (const std::uint64_t word : words)
        sum = std::rotl(sum, 7) + word * 0x9e3779b97f4a7c15;
    hash = sum;
}

destination signature::layout_at(const access_site& site) const {
    const std::uint64_t* cursor = words.data() + site.word - 1;
    const auto [buffer, offset, strides] = take_layout(site.elements->shape.size(), cursor);
    return {buffer, offset, strides, site.writes ? take<std::int64_t>(cursor) : 0};
}

void signature::rebind(const access_site& site, std::int64_t buffer, std::int64_t offset,
                       std::int64_t replaceable) {
    words[site.word - 1] = buffer;
    words[site.word] = offset;
    if (site.writes)
        words[site.word + site.elements->shape.size() + 1] = replaceable;
}

void signature::count_buffers(std::int64_t buffers) {
    trailer counts = trailer_of(*this);
    counts.buffers = buffers;
    std::ignore = put(words.data() + words.size() - words_in<trailer>, counts);
}

void encode(std::span<const output_request> outputs, math_mode math, signature& key, bindings& bound) {
    encoder(key, stored_operands{bound}).write(outputs, math);
}

void encode(std::span<const term> values, signature& key, bindings& bound) {
    encoder(key, stored_operands{bound}).write(values);
}

renumbered encode(const statement& s) {
    renumbered made;
    encoder(made.key, numbered_operands{made, std::vector<char>(s.buffers)})
        .write(std::span(s.outputs), s.math);
    std::set<std::int64_t> moving;
    for (std::int64_t i = 0; i < std::ssize(made.buffers); ++i)
        if (s.moving.contains(made.buffers[i]))
            moving.insert(i);
    finish_with(made.key, std::ssize(made.buffers), moving);
    return made;
}

signature relocated(signature key, std::span<const relocation> changes) {
    std::int64_t buffers = 0;
    std::set<std::int64_t> moving;
    for (const relocation& each : changes) {
        key.words[each.word - 1] = each.buffer;
        key.words[each.word] = each.offset;
        if (each.pins_memory)
            key.words[each.word + each.rank + 1] = 0;
        if (each.moves)
            moving.insert(each.buffer);
        buffers = std::max(buffers, each.buffer + 1);
    }
    finish_with(key, buffers, moving);
    return key;
}

statement decode(const signature& key) {
    const trailer counts = trailer_of(key);
    const auto moving = key.words.end() - words_in<trailer>;
    statement result{{}, {}, counts.buffers, counts.math, {moving - counts.moving, moving}};
    const std::uint64_t* cursor = key.words.data();
    decoder graphs(result.nodes);
    while (result.outputs.size() < counts.outputs) {
        const term value = graphs.take_graph(cursor);
        const auto [buffer, offset, strides] = take_layout(value.shape().size(), cursor);
        result.outputs.push_back({value, {buffer, offset, strides, take<std::int64_t>(cursor)}});
    }
    return result;
}

} // namespace fusel::detail
