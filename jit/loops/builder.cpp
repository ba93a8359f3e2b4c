#include "loops/builder.hpp"

#include <fmt/format.h>

namespace fusel::detail::loops {
namespace {

bool needs_no_name(const val& e) {
    const bool selects_lanes = e->is == form::splat || e->is == form::swizzle;
    return selects_lanes ? needs_no_name(e->operands[0])
                         : e->is == form::constant || (e->is == form::symbol && e->pure);
}

} // namespace

// The underscore keeps these apart from parameters, and from built-in names such as log2 and float4.
val builder::fresh(std::string_view stem, symbol named, dtype type, int width) {
    named.name = fmt::format("{}_{}", stem, taken_names_[std::string(stem)]++);
    return make_symbol(std::move(named), type, width);
}

val builder::let(std::string_view stem, const val& e) {
    if (needs_no_name(e))
        return e;
    for (const scope& in : scopes_)
        for (auto [known, end] = in.names.equal_range(e->hash); known != end; ++known)
            if (same(known->second.first, e))
                return known->second.second;
    val name = fresh(stem, {}, e->type, e->width);
    scopes_.back().statements.push_back({statement::kind::define, {name, e}});
    if (e->pure)
        scopes_.back().names.emplace(e->hash, std::pair(e, name));
    return name;
}

val builder::variable(std::string_view stem, const val& initial) {
    val name = fresh(stem, {{}, space::variable}, initial->type, initial->width);
    scopes_.back().statements.push_back({statement::kind::define, {name, initial}});
    return name;
}

val builder::array(std::string_view stem, space lives_in, dtype type, int width, std::int64_t count) {
    val name = fresh(stem, {{}, lives_in, count}, type, width);
    (lives_in == space::group ? of_group_ : scopes_.back().statements)
        .push_back({statement::kind::allocate, {name}});
    return name;
}

void builder::assign(const val& place, const val& e) {
    scopes_.back().statements.push_back(
        {statement::kind::assign, {place, splat(convert(e, place->type), place->width)}});
}

void builder::assign(const vals& places, const vals& values) {
    for (std::size_t i = 0; i < places.size(); ++i)
        assign(places[i], values[i]);
}

void builder::run(builtin which, vals operands) {
    scopes_.back().statements.push_back({statement::kind::run, {call(which, std::move(operands))}});
}

void builder::add(statement::kind plain) {
    scopes_.back().statements.push_back({plain});
}

block builder::nested(const action& body) {
    scopes_.emplace_back();
    if (body)
        body();
    block statements = std::move(scopes_.back().statements);
    scopes_.pop_back();
    return statements;
}

void builder::loop(std::string_view stem, dtype type, const range& over, const visitor& body) {
    const val counter = fresh(stem, {}, type, 1);
    block trip = nested([&] { body(counter); });
    scopes_.back().statements.push_back({.is = statement::kind::loop,
                                         .operands = {counter, over.first, over.end, over.step},
                                         .body = std::move(trip),
                                         .unroll = over.unroll});
}

void builder::repeat(const action& body) {
    block trip = nested(body);
    scopes_.back().statements.push_back({statement::kind::repeat, {}, std::move(trip)});
}

void builder::when(const val& condition, const action& body, const action& otherwise) {
    if (condition->is == form::constant)
        return forgetting(condition->code != 0 ? body : otherwise);
    block first = nested(body);
    block second = nested(otherwise);
    scopes_.back().statements.push_back(
        {statement::kind::branch, {condition}, std::move(first), std::move(second)});
}

const val* builder::recall(std::int64_t key) const {
    for (auto in = scopes_.rbegin(); in != scopes_.rend(); ++in)
        if (const auto found = in->remembered.find(key); found != in->remembered.end())
            return &found->second;
    return nullptr;
}

void builder::forgetting(const action& body) {
    block statements = nested(body);
    std::ranges::move(statements, std::back_inserter(scopes_.back().statements));
}

block builder::finish() {
    std::ranges::move(scopes_[0].statements, std::back_inserter(of_group_));
    return std::move(of_group_);
}

} // namespace fusel::detail::loops
