// Running a statement or a program, and timing it against the device's bandwidth.
#pragma once

#include "interpreter.hpp"

#include <functional>
#include <string>
#include <vector>

namespace fusel::detail::tool {

struct measurement {
    struct result {
        std::string name;
        dtype type;
        dims shape;
        std::vector<scalar> first_elements;
    };
    std::vector<result> results; ///< of the first run
    double first_seconds = 0;    ///< with planning, and building or loading the program
    double seconds = 0;
    double interpreting_seconds = 0; ///< the part of `seconds` that goes into evaluating a program's text
    double copy_bytes_per_second = 0;
};

/// In bytes a second. It counts those read and those written, as a plan does.
double copy_bandwidth();

/// `build` gives the statement anew, since one that writes its own operands is stale once it has run.
measurement measure(const std::function<std::vector<output>()>& build);
/// Each run starts from `inputs` anew.
measurement measure(const procedure& program, const std::function<scope()>& inputs);

} // namespace fusel::detail::tool
