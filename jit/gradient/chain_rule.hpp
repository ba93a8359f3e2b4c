// Reverse mode over one graph, with a rule for each primitive. Forward mode is this, applied twice.
#pragma once

#include "gradient/graphs.hpp"

#include <fusel/error.hpp>

#include <unordered_map>

namespace fusel::detail::calculus {

/// A cotangent has reached something that has no rule.
class no_derivative : public error {
public:
    using error::error;
};

struct seed {
    term output;
    term cotangent; ///< broadcasts to the output
};

struct leaf {
    term value;
    bool is_wanted;
};

/// Whether a cotangent may be zero because a select or a mask has left its element out. From then on, even
/// the products of matrices and of scalars guard against a NaN behind that zero.
enum class masking : std::uint8_t {
    never, ///< forward mode, where a select comes last and needs no help
    not_yet,
    begun,
};

/// The cotangent of each wanted leaf, in its shape.
std::vector<maybe_term> cotangents_of(std::span<const seed> seeds, std::span<const leaf> leaves,
                                      masking& masks);

/// The tangent of each output, in its shape, from those of the inputs.
std::vector<maybe_term> tangents_of(std::span<const term> outputs, std::span<const term> inputs,
                                    std::span<const maybe_term> tangents);

/// What a rule sees of the walk from the outputs to the leaves.
class reverse_walk {
public:
    reverse_walk(node_set active, masking& masks) : masks(masks), active_(std::move(active)) {}

    [[nodiscard]] bool wants(const term& input) const { return active_.contains(input.get()); }
    /// `part` broadcasts to the input. Left so, it shows a product of matrices for what it is.
    void add(const term& input, const term& part);
    [[nodiscard]] maybe_term cotangent_of(const node& n) const;
    void begin_masking() { masks = masks == masking::never ? masks : masking::begun; }

    masking& masks;

private:
    node_set active_;
    std::unordered_map<const node*, term> cotangents_;
};

// The rules. `g` has the shape of `n`.

void pull_remap(const node& n, const term& g, reverse_walk& walk);
void pull_reshape(const node& n, const term& g, reverse_walk& walk);
void pull_gather(const node& n, const term& g, reverse_walk& walk);
void pull_scatter(const node& n, const term& g, reverse_walk& walk);
void pull_sort(const node& n, const term& g, reverse_walk& walk);
/// `g` has a cotangent for each state.
void pull_accumulation(const node& n, std::span<const maybe_term> g, reverse_walk& walk);

} // namespace fusel::detail::calculus
