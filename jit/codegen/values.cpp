// Expressions.
#include "codegen/emitter.hpp"
#include "ir/op_table.hpp"
#include "plan/fault.hpp"

#include <algorithm>
#include <cctype>

namespace fusel::detail {
namespace {

bool is_simple(const std::string& text) {
    return std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

} // namespace

int emitter::width_of(value_id id) const {
    const scope& here = scopes_.back();
    const variable_set depends = k_.values[id].depends;
    return (depends & on_placeholders) != 0      ? here.op_width
           : (depends & bit(here.lanes.on)) != 0 ? here.lanes.width
                                                 : 1;
}

const std::string* emitter::find(value_id id) const {
    for (auto in = scopes_.rbegin(); in != scopes_.rend(); ++in)
        if (const auto found = in->values.find(id); found != in->values.end())
            return &found->second;
    return nullptr;
}

// The underscore keeps these apart from parameters, and from built-in names such as log2 and float4.
std::string emitter::fresh(std::string_view stem) {
    return fmt::format("{}_{}", stem, taken_names_[std::string(stem)]++);
}

// Clang follows both arms of a conditional through every constant that they name, which takes exponential
// time for a chain of them. So a conditional is not declared constant.
std::string emitter::declare(std::string_view type, std::string_view stem, const std::string& text) {
    std::string result = fresh(stem);
    code_.line("{}{} {} = {};", text.find('?') == std::string::npos ? "const " : "", type, result, text);
    return result;
}

/// A name for `text`, which uses only constant names, shared with any equal text in scope.
std::string emitter::shared_name(std::string_view type, std::string_view stem, const std::string& text) {
    for (const scope& in : scopes_)
        if (const auto found = in.shared.find(text); found != in.shared.end())
            return found->second;
    return scopes_.back().shared[text] = declare(type, stem, text);
}

std::string emitter::index_name(const std::string& text, int width, std::string_view stem) {
    return is_simple(text) ? text : shared_name(stored_name(parameters_.index_type(), width), stem, text);
}

std::string emitter::name(value_id id) {
    if (const std::string* known = find(id))
        return *known;
    std::string result = compute(id);
    return scopes_.back().values[id] = std::move(result);
}

std::string emitter::name(value_id id, int width) {
    std::string own = name(id);
    return width_of(id) == width ? own : functions_.in_every_lane(own, k_.values[id].type, width);
}

emitter::names emitter::name_all(const value_list& ids, int width) {
    names all;
    for (const value_id id : ids)
        all.push_back(name(id, width));
    return all;
}

/// Computes here what the loop that is about to open would otherwise compute on every trip.
void emitter::hoist(const value_list& roots) {
    std::vector<bool> seen(k_.values.size());
    for (value_list pending(roots.rbegin(), roots.rend()); !pending.empty();) {
        const value_id id = pending.back();
        pending.pop_back();
        if (seen[id] || find(id) != nullptr)
            continue;
        seen[id] = true;
        if ((k_.values[id].depends & ~scopes_.back().bound) == 0)
            name(id);
        else
            std::ranges::copy(k_.inputs(id), std::back_inserter(pending));
    }
}

std::string emitter::lane_indices() {
    const lane_set lanes = scopes_.back().lanes;
    const std::string type = stored_name(parameters_.index_type(), lanes.width);
    names parts;
    for (int lane = 0; lane < lanes.width; ++lane)
        parts.push_back(lanes.starts.size() == 1 ? std::to_string(lane) : lanes.index(lane));
    std::string text = vector_of(type, parts);
    if (!lanes.count.empty())
        text = fmt::format("min({}, ({})({} - 1))", text, type, lanes.count);
    return index_name(lanes.starts.size() == 1 ? lanes.starts[0] + " + " + text : text, lanes.width, "lanes");
}

std::string emitter::compute(value_id id) {
    const value& v = k_.values[id];
    const int width = width_of(id);
    const dtype index_type = parameters_.index_type();
    const auto retyped = [&](const std::string& text, dtype from, dtype to, std::string_view stem) {
        return from == to ? text
                          : declare(stored_name(to, width), stem,
                                    converted_text(text, stored_name(to, width), width));
    };
    switch (v.code) {
    case opcode::variable: return lane_indices(); // any other is named when its loop opens
    case opcode::quotient:
        return index_name(divided(index_text(v.at, -id), v.immediate, width, {-id}), width);
    case opcode::position:
        return retyped(name(v.operands[0]), k_.values[v.operands[0]].type, index_type, "at");
    case opcode::index:
        return retyped(declare(stored_name(index_type, width), "index", index_text(v.at, -id)), index_type,
                       v.type, "index");
    case opcode::constant: return literal_text(v.number());
    case opcode::argument: {
        const std::string parameter = parameters_.scalar_at(v.immediate, v.type);
        return size_of(v.type) >= 4 ? parameter
                                    : declare(register_name(v.type), "s", from_stored(parameter, v.type, 1));
    }
    case opcode::extent: return parameters_.number("extent", v.immediate, {}, v.type);
    case opcode::load: return declare(register_name(v.type, width), "x", load(id));
    case opcode::elementwise: return compute_elementwise(id);
    case opcode::loop: run_nested(k_.loop_at(id)); return {};
    case opcode::state: name(v.operands[0]); return states_.at(v.operands[0])[v.immediate];
    case opcode::report: return compute_report(id);
    case opcode::claim: {
        const std::string key = name(v.operands[0]);
        names slots;
        for (int lane = 0; lane < width; ++lane)
            slots.push_back(fmt::format("({}){}({}, {}, {})", stored_name(v.type), functions_.claim(),
                                        parameters_.buffer(v.immediate, dtype::i64), name(v.operands[1]),
                                        lanes_of(key, width, lane)));
        return declare(stored_name(v.type, width), "slot", vector_of(stored_name(v.type, width), slots));
    }
    case opcode::placeholder: break;
    }
    throw std::logic_error("Fusel used a placeholder outside its op");
}

std::string emitter::compute_elementwise(value_id id) {
    if (const std::optional<std::string> quotient = divide_by_root(id))
        return *quotient;
    const value& v = k_.values[id];
    const auto operation = static_cast<op>(v.immediate);
    const int width = width_of(id);
    const dtype from = k_.values[v.operands.back()].type;
    std::string text;
    if (operation == op::select) {
        std::string condition = name(v.operands[0]);
        if (size_of(v.type) == 8 && width_of(v.operands[0]) > 1)
            condition = converted_text(condition, stored_name(dtype::i64, width), width);
        const names branches = name_all({v.operands[1], v.operands[2]}, width);
        text = fmt::format("{} ? {} : {}", condition, branches[0], branches[1]);
    } else if (operation == op::cast) {
        text = functions_.cast(name(v.operands[0]), from, v.type, width);
    } else {
        // Some drivers fuse a multiply with an add only inside one expression.
        bool may_fuse = contracts_ && functions_.math() == math_mode::fast && is_floating(v.type) &&
                        (operation == op::add || operation == op::subtract);
        names operands;
        for (const value_id operand : v.operands) {
            const value& product = k_.values[operand];
            const bool fuses = may_fuse && (product.is(op::multiply) || product.is(op::square)) &&
                               uses_[operand] == 1 && find(operand) == nullptr && width_of(operand) == width;
            may_fuse &= !fuses;
            operands.push_back(fuses ? functions_.apply(static_cast<op>(product.immediate), from, width,
                                                        name_all(product.operands, width))
                                     : name(operand, width));
        }
        text = functions_.apply(operation, from, width, operands);
    }
    return declare(register_name(v.type, width), is_snippet(operation) ? "result" : name_of(operation), text);
}

std::string emitter::compute_report(value_id id) {
    const value& v = k_.values[id];
    const int width = width_of(id);
    const std::string wide = stored_name(dtype::i64, width);
    std::string bad = name(v.operands[1], width);
    // Lanes past the end of a row repeat its last point, except in the results of a scan.
    if (const lane_set lanes = scopes_.back().lanes;
        !k_.scans.empty() && lanes.width == width && !lanes.is_full())
        bad = declare(register_name(dtype::b8, width), "bad",
                      fmt::format("{} & ({})", bad, lanes.inside(dtype::i32)));
    const std::string index = converted_text(name(v.operands[2], width), wide, width);
    std::string extent = converted_text(name(v.operands[3], width), wide, width);
    if (k_.values[v.operands[2]].type == dtype::u64)
        extent += fmt::format(" | {:#x}L", unsigned_index_flag);
    code_.line("if ({}({}))", functions_.or_lanes(dtype::i32, width), bad);
    code_.line("    {}({}, {}, {}, {});", functions_.report(width), parameters_.fault(), bad, index, extent);
    const std::string result = name(v.operands[0], width);
    return width_of(v.operands[0]) == width ? result
                                            : declare(register_name(v.type, width), "checked", result);
}

} // namespace fusel::detail
