#include "runtime/lines.hpp"

#include <fusel/detail/term.hpp>

#include <fmt/core.h>

namespace fusel::detail {
namespace {

constinit thread_local std::source_location forcing_line{};

} // namespace

line_scope::line_scope(const std::source_location& where) : outer_(forcing_line) {
    if (outer_.line() == 0)
        forcing_line = where;
}

line_scope::~line_scope() {
    forcing_line = outer_;
}

replayed_line::replayed_line(const std::source_location& where)
    : outer_(std::exchange(forcing_line, where)) {}

replayed_line::~replayed_line() {
    forcing_line = outer_;
}

const std::source_location& current_line() {
    return forcing_line;
}

std::string in_statement_at(const std::source_location& where) {
    return where.line() == 0 ? ""
                             : fmt::format(", in the statement at {}:{}", where.file_name(), where.line());
}

} // namespace fusel::detail
