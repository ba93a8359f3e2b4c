// The loop IR as text, for people and tests. It is the same for every driver.
#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "loops/function.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace fusel::detail::loops {
namespace {

constexpr std::array infix_names{"*",  "/",  "%",  "+", "-", "<<", ">>",  "<",
                                 ">=", "==", "!=", "&", "|", "&&", "min", "max"};
static_assert(infix_names.size() == static_cast<std::size_t>(infix::greatest) + 1);

constexpr std::array builtin_names{"thread",          "group",           "loop_end",      "lane",
                                   "permute",         "reciprocal_root", "from_thread",   "multiply_in_warp",
                                   "report",          "claim",           "snippet",       "load",
                                   "load_aligned",    "load_once",       "load_lane",     "load_first",
                                   "load_within",     "load_near",       "gather",        "load_shared",
                                   "prefetch",        "store",           "store_aligned", "store_first",
                                   "store_streaming", "store_realigned", "store_chosen",  "store_shared",
                                   "atomic_add",      "atomic_min",      "atomic_max",    "take_ticket"};
static_assert(builtin_names.size() == static_cast<std::size_t>(builtin::take_ticket) + 1);

std::string type_of(const val& e) {
    return fmt::format("{}{}", name_of(e->type), e->width == 1 ? "" : fmt::format("x{}", e->width));
}

std::string text_of(const val& e, bool is_operand = false) {
    std::vector<std::string> parts;
    for (const val& operand : e->operands)
        parts.push_back(text_of(operand, e->is == form::infix || e->is == form::swizzle));
    const auto calling = [&](std::string_view name) {
        return fmt::format("{}({})", name, fmt::join(parts, ", "));
    };
    switch (e->is) {
    case form::constant: return detail::to_string(e->number());
    case form::symbol: return e->named->name;
    case form::element: return fmt::format("{}[{}]", parts[0], parts[1]);
    case form::infix:
        return static_cast<infix>(e->code) >= infix::least
                   ? calling(infix_names[e->code])
                   : fmt::format(fmt::runtime(is_operand ? "({} {} {})" : "{} {} {}"), parts[0],
                                 infix_names[e->code], parts[1]);
    case form::apply: return calling(name_of(static_cast<op>(e->code)));
    case form::reinterpret: return calling("as_" + type_of(e));
    case form::select: return calling("select");
    case form::swizzle: {
        std::string lanes;
        for (int lane = 0; lane < e->width; ++lane)
            lanes += fmt::format("{:x}", e->source_lane(lane));
        return fmt::format("{}.{}", parts[0], lanes);
    }
    case form::builtin: return calling(builtin_names[e->code]);
    default: return calling(type_of(e));
    }
}

std::string head_of(const statement& s) {
    using enum statement::kind;
    const auto part = [&](std::size_t i) { return text_of(s.operands[i]); };
    switch (s.is) {
    case define:
        return fmt::format("{} {}: {} = {}",
                           s.operands[0]->named->lives_in == space::variable ? "var" : "let", part(0),
                           type_of(s.operands[0]), part(1));
    case allocate:
        return fmt::format("allocate {}: {}[{}] for the {}", part(0), type_of(s.operands[0]),
                           s.operands[0]->named->count,
                           s.operands[0]->named->lives_in == space::group ? "group" : "thread");
    case assign: return fmt::format("{} = {}", part(0), part(1));
    case run: return part(0);
    case loop: return fmt::format("for {} from {} below {} by {}:", part(0), part(1), part(2), part(3));
    case repeat: return "repeat:";
    case branch: return fmt::format("if {}:", part(0));
    case barrier: return "barrier";
    case fence: return "barrier and fence";
    case stop: return "stop";
    default: return "leave";
    }
}

void append(std::string& text, const block& statements, int indent) {
    for (const statement& s : statements) {
        text += fmt::format("{:{}}{}\n", "", indent, head_of(s));
        append(text, s.body, indent + 2);
        if (!s.otherwise.empty())
            text += fmt::format("{:{}}else:\n", "", indent);
        append(text, s.otherwise, indent + 2);
    }
}

} // namespace

std::string to_string(const function& f) {
    std::vector<std::string> names;
    std::ranges::transform(f.parameters, std::back_inserter(names),
                           [](const parameter& p) { return text_of(p.name); });
    std::string text = fmt::format("groups of {} with ({}):\n", f.group, fmt::join(names, ", "));
    append(text, f.body, 2);
    return text;
}

} // namespace fusel::detail::loops
