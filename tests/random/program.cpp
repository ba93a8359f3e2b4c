#include "program.hpp"

#include "text.hpp"

#include <fusel/error.hpp>
#include <fusel/runtime.hpp>

#include <fmt/format.h>

#include <utility>

namespace fuzz {
namespace {

std::string form_of(dtype type, const dims& shape) {
    return fmt::format("{} {}", name_of(type), to_string(shape));
}

std::string listing_of(const std::vector<output>& outputs) {
    std::vector<std::string> targets;
    std::vector<std::string> sources;
    for (const output& out : outputs) {
        targets.push_back(out.target.name + (out.takes_shape ? "" : "[...]"));
        sources.push_back(out.source.name);
    }
    return fmt::format("{} = {}", fmt::join(targets, ", "), fmt::join(sources, ", "));
}

oracle::array contents_of(const place& source) {
    return take(source.owner->contents, source.positions);
}

void assign_in_oracle(const output& out) {
    oracle::array& contents = out.target.owner->contents;
    const oracle::array& source = out.source.expected;
    if (out.takes_shape && !source.weak)
        contents = cast(source, contents.type);
    else
        contents = scatter(oracle::update::replace, contents, out.target.positions,
                           broadcast_to(source, out.target.positions.shape));
}

void check_bad_index_is_reported() {
    try {
        fusel::sync();
    } catch (const fusel::index_error&) {
        return;
    }
    throw mismatch("a bad index went unreported");
}

} // namespace

place::place(variable& whole)
    : owner(&whole), name(whole.name), region(whole.region),
      positions(oracle::sequence(whole.contents.shape)) {}

variable& program::declare(oracle::array contents) {
    std::string name = fmt::format("a{}", variables_.size());
    list(fmt::format("array {}  # {}", name, form_of(contents.type, contents.shape)));
    fusel::detail::region region = upload(contents);
    return variables_.emplace_back(variable{std::move(name), std::move(region), std::move(contents)});
}

complex_place program::declare(const oracle::complex_array& contents) {
    const std::string name = fmt::format("z{}", variables_.size());
    const fusel::detail::region whole = upload(contents);
    list(fmt::format("array {}  # {}", name, form_of(whole.type, whole.shape)));
    variable& re =
        variables_.emplace_back(variable{name + ".real", fusel::detail::real(whole), contents.re, true});
    variable& im =
        variables_.emplace_back(variable{name + ".imag", fusel::detail::imag(whole), contents.im, true});
    return {name, whole, place(re), place(im)};
}

value program::record(const std::string& text, fusel::detail::term term, oracle::array expected,
                      bool may_fault) {
    std::string name = define(text, expected.type, expected.shape);
    check_form(name, term, expected);
    if (options_.each_value && !may_fault)
        check_alone(name, term, expected);
    return {std::move(name), std::move(term), std::move(expected)};
}

complex_value program::record(const std::string& text, fusel::detail::term term,
                              oracle::complex_array expected) {
    std::string name = define(text, complex_type(expected.re.type), expected.re.shape);
    check_form(name + ".real", fusel::detail::real(term), expected.re);
    if (options_.each_value) {
        check_alone(name + ".real", fusel::detail::real(term), expected.re);
        check_alone(name + ".imag", fusel::detail::imag(term), expected.im);
    }
    return {std::move(name), std::move(term), std::move(expected)};
}

value program::read(const place& source) {
    return record(source.name, source.region, contents_of(source));
}

complex_value program::read(const complex_place& source) {
    return record(source.name, source.region,
                  oracle::complex_array{contents_of(source.re), contents_of(source.im)});
}

void program::run(std::vector<output> outputs, bool has_bad_index) {
    list(listing_of(outputs));
    std::vector<fusel::detail::assignment> statement;
    statement.reserve(outputs.size());
    for (output& out : outputs)
        statement.push_back({out.takes_shape ? &out.target.owner->region : &out.target.region,
                             out.source.term, out.takes_shape});
    run(statement, outputs, has_bad_index);
}

void program::run(const complex_place& target, const complex_value& source) {
    list(fmt::format("{}[...] = {}", target.name, source.name));
    fusel::detail::region window = target.region;
    fusel::detail::assignment whole{&window, source.term, false};
    run({&whole, 1}, {{target.re, {{}, {}, source.expected.re}}, {target.im, {{}, {}, source.expected.im}}},
        false);
}

void program::run(std::span<fusel::detail::assignment> statement, const std::vector<output>& outputs,
                  bool has_bad_index) {
    for (const output& out : outputs)
        assign_in_oracle(out);
    plan_ = describe(statement);
    assign(statement);
    if (has_bad_index)
        check_bad_index_is_reported();

    for (const output& out : outputs) {
        variable& written = *out.target.owner;
        compared_.include(out.source.expected);
        // Going on from the device's own result keeps uncertainty from growing over statements.
        written.contents = checked(written.name, written.region, written.contents);
    }
}

void program::check_all_variables() {
    list("# check all arrays");
    for (const variable& each : variables_)
        checked(each.name, each.region, each.contents);
}

void program::check_alone(const std::string& name, const fusel::detail::term& term,
                          const oracle::array& expected) {
    fusel::detail::region result{nullptr, expected.type};
    fusel::detail::assignment alone{&result, term, true};
    plan_ = fusel::detail::describe({&alone, 1});
    checked(name, term, expected);
}

std::string program::define(const std::string& text, dtype type, const dims& shape) {
    std::string name = fmt::format("t{}", value_count_++);
    list(fmt::format("  {} := {}  # {}", name, text, form_of(type, shape)));
    return name;
}

void program::list(const std::string& line) {
    plan_.clear();
    listing_ += line + '\n';
    if (options_.echo)
        fmt::print(stderr, "{}\n", line);
}

} // namespace fuzz
