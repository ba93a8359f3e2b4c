// A statement that is encoded once, and then run on any arrays of the right shapes.
#pragma once

#include "gradient/graphs.hpp"
#include "ir/signature.hpp"
#include "ir/window.hpp"

#include <array>
#include <memory>

namespace fusel::detail {
class engine;
}

namespace fusel::detail::calculus {

/// A whole array of real elements. One that is shared is never written, so a copy of the pointer keeps its
/// values.
using held = std::shared_ptr<region>;

/// It has no memory until a statement writes it.
held fresh_array(dtype type, const dims& shape, const std::shared_ptr<engine>& owner);

/// The leaf that stands for input `number` of a blueprint. Unlike a bare load, it does not vanish into its
/// slices.
term input_leaf(std::size_t number, dtype type, const window& place);

class blueprint {
public:
    struct output {
        term value;
        /// Of the part of an array that it goes to. Without them it is a whole array.
        std::optional<dims> strides{};
        bool reports_indices = false;
    };
    struct source {
        const held* array;
        std::int64_t offset = 0;
    };
    /// A whole one is replaced if it is null or shared. A part must be neither.
    struct target {
        held* array;
        std::int64_t offset = 0;
    };

    /// An output that is one of the leaves `whole_inputs` takes no work. Each node in `known` is read from
    /// its input instead.
    blueprint(std::vector<output> outputs, node_set whole_inputs, math_mode math,
              std::unordered_map<const node*, term> known = {})
        : outputs_(std::move(outputs)), whole_inputs_(std::move(whole_inputs)), known_(std::move(known)),
          math_(math) {}

    void run(std::span<const source> sources, std::span<const target> targets,
             std::span<const std::uint64_t> scalars, const std::shared_ptr<engine>& owner) const;

private:
    struct encoding {
        statement graphs; ///< keeps the nodes that the sites point to
        renumbered code;
        std::int64_t inputs = 0;                           ///< the outputs' buffers are numbered from here
        std::vector<std::optional<std::size_t>> same_as{}; ///< for each output, the input that it is
    };

    [[nodiscard]] encoding encoded(bool keeps_stand_ins) const;

    std::vector<output> outputs_;
    node_set whole_inputs_;
    std::unordered_map<const node*, term> known_;
    math_mode math_;
    mutable std::array<std::optional<encoding>, 2> encodings_; ///< for a device, and for another tracer
};

} // namespace fusel::detail::calculus
