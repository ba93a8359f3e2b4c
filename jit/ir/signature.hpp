// A statement, split into the part that decides its plan and the part that is bound anew at each run.
#pragma once

#include "ir/math_mode.hpp"
#include "ir/node.hpp"

#include <cstdint>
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

/// The graph with its types, shapes and layouts, but without any buffer's address or any scalar's value.
/// The planner sees nothing else, so equal signatures cannot need different plans.
struct signature {
    small_vector<std::uint64_t, 256> words; ///< most statements never reach the heap
    std::size_t hash = 0;

    [[nodiscard]] std::string_view bytes() const {
        return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint64_t)};
    }
    friend bool operator==(const signature& a, const signature& b) { return a.bytes() == b.bytes(); }
};

struct bindings {
    small_vector<storage*, 16> buffers;
    small_vector<scalar, 16> scalars;
    small_vector<const node*, 16> loads;
};

struct output_request {
    const node* value; ///< of the target's type and shape
    const region* target;
    std::int64_t replaceable;
};

/// Fills `key` and `bound`, which must be empty.
void encode(std::span<const output_request> outputs, math_mode math, signature& key, bindings& bound);

/// A statement as the planner gets it. Equal subexpressions are one node.
struct statement {
    struct output {
        term value;
        destination target;
    };
    std::vector<term> nodes; ///< inputs before their users
    std::vector<output> outputs;
    std::int64_t buffers = 0;
    math_mode math = math_mode::standard;
};

statement decode(const signature& key);

} // namespace fusel::detail
