// One use of the tool on a text, apart from the command line and the terminal.
#pragma once

#include "palette.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace fusel::detail::tool {

enum class output_format : std::uint8_t { text, source, loops, json, dot };

struct request {
    std::string expression;
    std::vector<std::string> inputs{};
    std::string profile{}; ///< if empty, the device's own
    std::string device{};  ///< if empty, that of FUSEL_DEVICE
    output_format format = output_format::text;
    bool run = false;
    bool as_program = false;                ///< even if the text could be one statement
    std::vector<std::string> gradient_by{}; ///< inputs; if there are any, the text's gradient is shown
};

enum exit_code : std::uint8_t { success, failure, misuse };

struct outcome {
    exit_code code;
    std::string text; ///< for the standard output on success, and otherwise for the standard error
};

outcome execute(const request& asked, const palette& output_colours = {}, const palette& error_colours = {});

/// `fusel-dump: error: message`, as one line.
std::string complaint(std::string_view message, const palette& colours);

} // namespace fusel::detail::tool
