// A statement, split into the part that decides its plan and the part that is bound anew at each run.
#pragma once

#include "ir/math_mode.hpp"
#include "ir/node.hpp"

#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace fusel::detail {

/// Where a result goes. Buffers are numbered by first use, so the numbers show which operands share storage.
struct destination {
    std::int64_t buffer;
    std::int64_t offset;
    dims strides;
    /// The elements of the buffer, if a temporary of that size may take its place. Otherwise 0.
    std::int64_t replaceable;
};

/// Where a signature has the layout of a load or an output.
struct access_site {
    std::uint32_t word; ///< of the offset
    bool writes;
    const node* elements; ///< has its type and shape
};

/// The graph with its types, shapes and layouts, but without any buffer's address or any scalar's value.
/// The planner sees nothing else, so equal signatures cannot need different plans.
struct signature {
    small_vector<std::uint64_t, 256> words; ///< most statements never reach the heap
    std::size_t hash = 0;
    /// If not 0, any statement that is submitted with this number has these words, apart from its offsets.
    std::uint64_t serial = 0;

    struct hasher {
        std::size_t operator()(const signature& key) const { return key.hash; }
    };

    /// Brings the hash up to date with the words.
    void seal();
    [[nodiscard]] destination layout_at(const access_site& site) const;
    /// A load has no `replaceable`.
    void rebind(const access_site& site, std::int64_t buffer, std::int64_t offset, std::int64_t replaceable);
    void count_buffers(std::int64_t buffers);
    [[nodiscard]] std::string_view bytes() const {
        return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint64_t)};
    }
    friend bool operator==(const signature& a, const signature& b) { return a.bytes() == b.bytes(); }
};

struct bindings {
    small_vector<storage*, 16> buffers;
    small_vector<std::uint64_t, 16> scalars; ///< their bits
    small_vector<const node*, 16> arguments; ///< that hold the scalars
    small_vector<const node*, 16> loads;
    small_vector<access_site, 16> sites;
};

struct output_request {
    const node* value; ///< of the target's type and shape
    const region* target;
    std::int64_t replaceable;
};

/// Fills `key` and `bound`, which must be empty. The key has yet to be sealed.
void encode(std::span<const output_request> outputs, math_mode math, signature& key, bindings& bound);
/// The same for graphs that have no target, which give a key to compare and not to decode. Weak scalars are
/// left out.
void encode(std::span<const term> values, signature& key, bindings& bound);

/// A statement as the planner gets it. Equal subexpressions are one node.
struct statement {
    struct output {
        term value;
        destination target;
    };
    std::vector<term> nodes{}; ///< inputs before their users
    std::vector<output> outputs{};
    std::int64_t buffers = 0;
    math_mode math = math_mode::standard;
    /// Buffers whose offsets are all shifted at each run, on a GPU by a multiple of 16 bytes, unless one
    /// element is all they have. Their memory may be that of other buffers too, but no element that is
    /// written has two names.
    std::set<std::int64_t> moving{};
};

statement decode(const signature& key);

struct renumbered {
    signature key;
    /// For each of the signature's, the number that it had in the statement.
    std::vector<std::int64_t> buffers;
    std::vector<std::int64_t> scalars;
    /// They point into the statement.
    std::vector<access_site> sites;
};

/// Of the outputs of `s`, which need not list its nodes.
renumbered encode(const statement& s);

struct relocation {
    std::uint32_t word; ///< as in its site
    std::int64_t buffer;
    std::int64_t offset;
    std::size_t rank;
    bool moves;
    bool pins_memory = false; ///< it is an output that is no longer replaceable
};

/// With a change for every site. No buffer of `key` moves.
signature relocated(signature key, std::span<const relocation> changes);

} // namespace fusel::detail
