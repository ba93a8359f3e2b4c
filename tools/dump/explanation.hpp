// All that is known about a statement before it runs, with the user's names on it. The printers show this.
#pragma once

#include "outputs.hpp"
#include "plan/kernel_graph.hpp"

#include <string>
#include <vector>

namespace fusel::detail::tool {

inline constexpr std::size_t most_nodes = 20'000;

void refuse_too_large(const statement& graph, std::string_view where = {});
std::int64_t bytes_moved(const plan& p);
/// The names of a statement's buffers, followed by those of the intermediates of its plan.
std::vector<std::string> with_intermediates(std::vector<std::string> buffer_names, const plan& p);
/// Of several inputs that share `memory`, the largest is the one that the others are views of.
std::string name_of_storage(const storage* memory, const scope& inputs);

struct explanation {
    explanation(std::vector<output> outputs, const scope& inputs, const device_profile& profile);

    /// `a`, `2.5`, `multiply`, `reduce add over axis 1`.
    [[nodiscard]] std::string label_of(const node& n) const;

    statement graph;
    std::vector<std::string> output_names; ///< of graph.outputs
    std::vector<std::string> buffer_names; ///< of the statement's buffers, then of the intermediates
    std::vector<scalar> scalars;
    plan steps;
    std::vector<kernel_graph> kernels; ///< of steps.launches
};

/// `f32[1024,512]`, as an input is defined.
std::string type_and_shape(dtype type, const dims& shape);

/// What input `i` is to `n`, where its position alone does not tell.
std::string_view role_of_input(const node& n, std::size_t i);

} // namespace fusel::detail::tool
