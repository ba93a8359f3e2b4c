#include "../text.hpp"
#include "script.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz::whole {
namespace {

template <class Part>
std::string texts_of(const std::vector<Part>& parts) {
    std::vector<std::string> texts(parts.size());
    std::ranges::transform(parts, texts.begin(), &Part::text);
    return fmt::to_string(fmt::join(texts, ", "));
}

void list(const block& steps, std::size_t depth, const std::string& indent, std::string& text) {
    for (const step& s : steps) {
        text += indent + headline(s, depth);
        if (s.line != 0)
            text += fmt::format(" // line {}", s.line);
        if (s.does >= action::repeat) {
            text += " {\n";
            list(s.body, depth + (s.does == action::repeat ? 1 : 0), indent + "    ", text);
            if (!s.meanwhile.empty())
                text += indent + "} meanwhile {\n";
            list(s.meanwhile, depth, indent + "    ", text);
            text += indent + '}';
        }
        text += '\n';
    }
}

void note_variables(const formula& value, std::set<std::size_t>& used) {
    if (value.source)
        used.insert(value.source->variable);
    for (const formula& each : value.operands)
        note_variables(each, used);
}

void note_variables(const block& steps, std::set<std::size_t>& used) {
    for (const step& s : steps) {
        for (const place& each : s.places)
            used.insert(each.variable);
        for (const formula& each : s.values)
            note_variables(each, used);
        note_variables(s.body, used);
        note_variables(s.meanwhile, used);
    }
}

} // namespace

std::string headline(const step& s, std::size_t depth) {
    const std::string places = texts_of(s.places);
    switch (s.does) {
    case action::assign:
        return s.places.size() == 1 ? fmt::format("{} = {};", places, texts_of(s.values))
                                    : fmt::format("tie({}) = bundle({});", places, texts_of(s.values));
    case action::upload:
        return fmt::format("{} = from_host(...); // {}", places, to_string(s.contents->shape));
    case action::swap: return fmt::format("swap({});", places);
    case action::move: return fmt::format("{} = std::move({});", s.places[0].text(), s.places[1].text());
    case action::keep_view: return fmt::format("view {} = {};", s.places[0].text(), s.places[1].text());
    case action::destroy: return fmt::format("destroy({});", places);
    case action::read: return fmt::format("to_vector({});", texts_of(s.values));
    case action::flush: return "flush();";
    case action::sync: return "sync();";
    case action::repeat:
        return fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", counter_name(depth), s.count.text());
    case action::when: return fmt::format("if ({} == 0)", s.count.text());
    case action::on_worker: return "on the second thread";
    case action::on_newcomer: break;
    }
    return "on a new thread";
}

std::string listing(const script& program) {
    std::set<std::size_t> used;
    note_variables(program.steps, used);
    std::string text;
    for (const std::size_t variable : used)
        if (const declaration& declared = program.variables[variable]; !declared.is_view)
            text += fmt::format("array<{}> {};\n", name_of(declared.type), place{variable}.text());
    list(program.steps, 0, "", text);
    return text;
}

} // namespace fuzz::whole
