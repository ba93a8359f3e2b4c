// How the numbers of a formula reach the scalars of its graph, so that other numbers can be bound without it.
#pragma once

#include "ir/node.hpp"

#include <fusel/detail/formula_call.hpp>

#include <vector>

namespace fusel::detail {

/// The words are those of a formula, and then those of the numbers among its arguments.
class number_trail {
public:
    explicit number_trail(const void* formula) : formula_(static_cast<const std::byte*>(formula)) {}

    scalar read(scalar value, std::size_t word);
    [[nodiscard]] std::size_t word_at(const void* address) const;
    scalar compute(host_operator operation, const scalar& a, const scalar& b);
    scalar repeat(const scalar& earlier);

    /// The graph has this argument node, whose scalar is bound in `slot`.
    void note_slot(std::size_t slot, const node& argument);
    /// After all slots. A word is then free only if each number that comes of it has reached a slot: any
    /// other use of it may have shaped the graph.
    void close(std::span<const std::uint64_t> words);

    /// Whether the same graph serves other `words`.
    [[nodiscard]] bool agrees_with(std::span<const std::uint64_t> words) const;
    /// Brings the graph's `scalars` up to date with words that agree. Fails if a number does not fit its
    /// slot.
    [[nodiscard]] bool rebind(std::span<const std::uint64_t> words, std::span<std::uint64_t> scalars) const;

private:
    /// It is read from a word, unless it is computed from two earlier ones.
    struct number {
        dtype type{};
        std::size_t word = 0;
        host_operator operation = nullptr;
        std::uint32_t a = 0;
        std::uint32_t b = 0;
        bool is_followed = false; ///< to a slot, or to another number
    };
    struct binding {
        std::size_t slot;
        std::uint32_t origin;
        dtype type;
        std::size_t word; ///< the only one that it depends on, or SIZE_MAX
    };

    scalar add(scalar value, const number& made);
    std::uint32_t follow(const scalar& value);
    void fix(const number& n);
    [[nodiscard]] scalar value_of(const number& n, std::span<const std::uint64_t> words) const;

    const std::byte* formula_;       ///< only while the graph is built
    std::vector<number> numbers_{1}; ///< the first stands for no origin
    std::vector<binding> bindings_;
    std::vector<std::uint64_t> words_;
    std::vector<std::uint64_t> fixed_; ///< a mask for each word
};

} // namespace fusel::detail
