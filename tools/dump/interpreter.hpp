// Goes through a program as C++ would go through the same statements on arrays.
#pragma once

#include "targets.hpp"

#include <fusel/runtime.hpp>

namespace fusel::detail::tool {

/// Of statements and steps of loops, together.
inline constexpr std::int64_t most_program_steps = 100'000;

/// Restores the modes that a text may set.
class math_mode_keeper {
public:
    math_mode_keeper() = default;
    math_mode_keeper(const math_mode_keeper&) = delete;
    math_mode_keeper& operator=(const math_mode_keeper&) = delete;
    ~math_mode_keeper() {
        set_strict_math(was_strict_);
        set_fast_math(was_fast_);
    }

private:
    bool was_strict_ = strict_math();
    bool was_fast_ = fast_math();
};

class statement_sink {
public:
    virtual ~statement_sink() = default;
    /// Does to the targets what `assign` does.
    virtual void take(const sentence& from, std::vector<output>& outputs, const scope& names) = 0;
    virtual void flush() = 0;
};

/// Gives a text's statements to the sink, and returns the names that are left.
using procedure = std::function<scope(scope inputs, statement_sink& sink)>;

/// Whether the sentences cannot be read as one statement.
bool is_program(const std::vector<sentence>& sentences, const std::set<std::string>& inputs);

/// Returns the names that are left. An array dies with its last name, so nothing else should hold the inputs.
scope interpret(const std::vector<sentence>& program, scope inputs, array_source& arrays,
                statement_sink& sink);

} // namespace fusel::detail::tool
