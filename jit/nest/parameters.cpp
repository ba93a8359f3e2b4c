#include "nest/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fusel::detail::nest {

parameter_list::parameter_list(const kernel& k) : moving_(k.moving) {
    // The room below 2^31 is for partial units, parts and groups, which count a little past the end.
    double reach = std::max(k.points(set_of(k.outer)), 1.5 * k.points(set_of(k.inner)));
    const auto include = [&](const affine& at) {
        const footprint range = k.footprint_of(at);
        reach =
            std::max({reach, static_cast<double>(range.highest() - std::min<std::int64_t>(range.lowest(), 0)),
                      static_cast<double>(-range.lowest())});
    };
    for (const value_id id : k.cone(k.roots())) {
        const value& v = k.values[id];
        include(v.at);
        reach = std::max(reach, static_cast<double>(v.limit) * (v.code == opcode::border ? 2 : 1));
        if (v.code == opcode::claim)
            written_.push_back(v.immediate);
        if (v.code == opcode::loop)
            reach = std::max(reach, k.points(set_of(k.loop_at(id).variables)));
    }
    for (const loop& l : k.loops)
        if (l.chain_table)
            written_.push_back(*l.chain_table);
    for (const store& s : k.stores) {
        include(s.at);
        written_.push_back(s.buffer);
    }
    if (reach > 0x1p30 * 1.5)
        index_type_ = dtype::i64;
}

val parameter_list::add(std::string_view stem, parameter_key key, loops::symbol named, dtype type,
                        kernel_argument argument) {
    auto& with_stem = known_[std::string(stem)];
    const auto [entry, is_new] = with_stem.try_emplace(std::move(key), parameters_.size());
    if (is_new) {
        named.name = fmt::format("{}{}", stem, with_stem.size() - 1);
        parameters_.push_back({make_symbol(std::move(named), type), argument});
    }
    return parameters_[entry->second].name;
}

bool parameter_list::is_written(std::int64_t buffer) const {
    return std::ranges::count(written_, buffer) != 0;
}

val parameter_list::buffer(std::int64_t number, dtype type) {
    const bool written = is_written(number);
    return add(written ? "out" : "in", {number}, {{}, loops::space::global, 0, written}, type,
               {kernel_argument::source::buffer, 8, number});
}

val parameter_list::scalar_at(std::int64_t slot, dtype type) {
    return add("s", {slot}, {}, type, {kernel_argument::source::scalar, size_of(type), slot});
}

val parameter_list::fault() {
    return add("fault", {}, {{}, loops::space::global, 0, true}, dtype::i64,
               {kernel_argument::source::fault, 8, 0});
}

val parameter_list::number(std::string_view stem, std::int64_t value, const parameter_key& key) {
    return number(stem, value, key, index_type_);
}

val parameter_list::number(std::string_view stem, std::int64_t value, const parameter_key& key, dtype type) {
    parameter_key identity = key;
    identity.insert(identity.end(), {value, static_cast<std::int64_t>(type)});
    return add(stem, std::move(identity), {}, type, {kernel_argument::source::number, size_of(type), value});
}

val parameter_list::place(std::string_view stem, std::int64_t value, std::int64_t buffer, std::int64_t key) {
    return add(stem, {buffer, key, value}, {}, index_type_,
               {kernel_argument::source::number, size_of(index_type_), value,
                moving_.contains(buffer) ? std::optional(buffer) : std::nullopt});
}

std::vector<loops::parameter> parameter_list::sorted() const {
    std::vector<loops::parameter> list = parameters_;
    std::ranges::stable_sort(list, {}, [](const loops::parameter& p) { return p.argument.from; });
    return list;
}

} // namespace fusel::detail::nest
