#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "loops/function.hpp"

#include <algorithm>
#include <unordered_set>

namespace fusel::detail::loops {
namespace {

using symbol_set = std::unordered_set<const symbol*>;

// A symbol is defined before its uses, so one walk from the end finds all that is dead.
void sweep(block& statements, symbol_set& used) {
    block kept;
    for (auto s = statements.rbegin(); s != statements.rend(); ++s) {
        const bool declares = s->is == statement::kind::define || s->is == statement::kind::allocate;
        if (declares && !used.contains(s->operands[0]->named.get()))
            continue;
        sweep(s->otherwise, used);
        sweep(s->body, used);
        for (const val& operand : s->operands)
            for_each_part(operand, [&](const expression& part) { used.insert(part.named.get()); });
        kept.push_back(std::move(*s));
    }
    std::ranges::reverse(kept);
    statements = std::move(kept);
}

} // namespace

void for_each_statement(const block& statements, const std::function<void(const statement&)>& visit) {
    for (const statement& s : statements) {
        visit(s);
        for_each_statement(s.body, visit);
        for_each_statement(s.otherwise, visit);
    }
}

std::int64_t room_for(const val& array) {
    return round_up(array->named->count * array->width * size_of(word_type(array->type)), room_alignment);
}

void remove_unused(function& f) {
    symbol_set used;
    sweep(f.body, used);
    std::erase_if(f.parameters, [&](const parameter& p) { return !used.contains(p.name->named.get()); });
}

void outline_helpers(function& f, int most_expansions) {
    int expansions = 0;
    const auto count = [&](const expression& e) {
        const auto which = static_cast<builtin>(e.code);
        if ((e.is == form::apply && is_long(static_cast<op>(e.code), e.operands.back()->type)) ||
            (e.is == form::builtin &&
             (which == builtin::load_near || which == builtin::gather || which == builtin::report)))
            ++expansions;
    };
    for_each_statement(f.body, [&](const statement& s) {
        for (const val& operand : s.operands)
            for_each_part(operand, count);
    });
    f.outlines = expansions > most_expansions;
}

} // namespace fusel::detail::loops
