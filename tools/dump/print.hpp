// The forms in which a statement or a program is shown.
#pragma once

#include "explanation.hpp"
#include "measure.hpp"
#include "palette.hpp"
#include "rehearsal.hpp"

#include <optional>
#include <string>

namespace fusel::detail::tool {

struct report {
    std::string planned_for; ///< a device or a profile
    explanation about;
    std::optional<measurement> run{};
};

struct program_report {
    std::string planned_for;
    rehearsed_program about;
    std::optional<measurement> run{};
};

/// The loops and the passages, with their statements and plans, and the run.
std::string as_text(const program_report& r, const palette& colours);
std::string as_json(const program_report& r);

/// The tree, the plan, the source and the run.
std::string as_text(const report& r, const palette& colours);
std::string as_json(const report& r);
/// For Graphviz: each launch is a cluster, and the buffers lie between them.
std::string as_dot(const report& r);

} // namespace fusel::detail::tool
