#include "explanation.hpp"

#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "plan/summary.hpp"
#include "runtime/statement.hpp"
#include "spellings.hpp"

#include <algorithm>

namespace fusel::detail::tool {
namespace {

struct labeller {
    const explanation& about;
    const node& n;

    [[nodiscard]] std::string axes_of(const auto& is) const {
        std::vector<std::size_t> axes;
        for (std::size_t axis = 0; axis < n.shape.size(); ++axis)
            if (is.covers(axis))
                axes.push_back(axis);
        return fmt::to_string(fmt::join(axes, ","));
    }

    std::string operator()(const prim::load& is) const {
        return about.buffer_names[is.buffer] + (is.offset != 0 ? fmt::format(" from {}", is.offset) : "") +
               (is_contiguous(n.shape, is.strides) ? "" : fmt::format(" by strides {}", is.strides));
    }
    std::string operator()(const prim::argument& is) const { return to_string(about.scalars[is.slot]); }
    std::string operator()(const prim::constant& is) const {
        scalar value;
        value.type = n.type;
        value.bits = is.bits;
        return "constant " + to_string(value);
    }
    std::string operator()(const prim::extent& is) const { return fmt::format("extent {}", is.count); }
    std::string operator()(const prim::iota&) const { return "index"; }
    std::string operator()(const prim::border& is) const {
        constexpr std::array modes{"inside",       "unused beyond", "edge of",     "wrapped in",
                                   "reflected in", "wrapped in",    "reflected in"};
        return fmt::format("index{:+} {} [0, {})", -is.before, modes[static_cast<std::size_t>(is.mode)],
                           is.limit);
    }
    std::string operator()(const prim::unset&) const { return "unset"; }
    std::string operator()(const prim::placeholder& is) const {
        return is.level == 0      ? fmt::format("op argument {}", is.position)
               : is.position >= 0 ? fmt::format("state {} of loop {}", is.position, is.level)
                                  : fmt::format("step of loop {}", is.level);
    }
    std::string operator()(const prim::repeat& is) const {
        return fmt::format("loop {}{}{}{}", is.level, is.conditional ? " with a condition" : "",
                           is.stride != 0 ? fmt::format(", {} steps at a time", is.stride) : "",
                           is.states > 1 ? fmt::format(", state {}", is.component) : "");
    }
    std::string operator()(const prim::elementwise& is) const { return std::string(name_of(is.operation)); }
    std::string operator()(const prim::reshape&) const { return "reshape"; }
    std::string operator()(const prim::report&) const { return "report a bad index"; }
    std::string operator()(const prim::claim&) const { return "claim a slot"; }
    std::string operator()(const prim::gather& is) const {
        return fmt::format("gather along axis {}", is.axis);
    }

    std::string operator()(const prim::remap& is) const {
        std::vector<std::string> indices;
        for (const auto& [axis, start, step] : std::span(is.sources).first(n.input(0).shape.size()))
            indices.push_back(step == 0 ? fmt::to_string(start)
                                        : fmt::format("{}i{}{}", step == 1 ? "" : fmt::format("{}*", step),
                                                      axis, start == 0 ? "" : fmt::format("+{}", start)));
        return indices.empty() ? "broadcast" : fmt::format("view [{}]", fmt::join(indices, ", "));
    }
    std::string operator()(const prim::bound& is) const {
        constexpr std::array modes{"check", "wrap", "clip"};
        return fmt::format("{} to extent {}", modes[static_cast<std::size_t>(is.mode)], is.extent);
    }
    std::string operator()(const prim::scatter& is) const {
        constexpr std::array updates{"replace", "add", "min", "max"};
        return fmt::format("scatter {}{}{}", updates[static_cast<std::size_t>(is.how)],
                           is.axis == prim::scatter::flat ? "" : fmt::format(" along axis {}", is.axis),
                           is.unique ? ", unique" : "");
    }
    std::string operator()(const prim::call& is) const {
        if (is.sorts())
            return fmt::format("{} along the last axis", name_of(is.to));
        return fmt::format("{} over axes ({}), {} part", name_of(is.to), axes_of(is),
                           is.part == 0 ? "real" : "imaginary");
    }
    std::string operator()(const prim::accumulate& is) const {
        constexpr std::array forms{"reduce", "scan", "exclusive scan"};
        constexpr std::array ops{"a commutative op", "an associative op", "an op in order"};
        return fmt::format("{} by {} over axes ({}){}{}", forms[static_cast<std::size_t>(is.is)],
                           is.traced() ? ops[static_cast<std::size_t>(is.order)] : name_of(is.builtin),
                           axes_of(is), is.chunk != 0 ? fmt::format(", in parts of {}", is.chunk) : "",
                           is.states > 1 ? fmt::format(", state {}", is.component) : "");
    }
};

} // namespace

void refuse_too_large(const statement& graph, std::string_view where) {
    if (graph.nodes.size() > most_nodes)
        throw mistake(where, fmt::format("the graph has {} nodes, more than the limit of {}",
                                         graph.nodes.size(), most_nodes));
}

std::int64_t bytes_moved(const plan& p) {
    std::int64_t bytes = 0;
    for (const launch& l : p.launches)
        bytes = saturating_sum(bytes, saturating_sum(l.bytes_read(), l.bytes_written()));
    return bytes;
}

std::vector<std::string> with_intermediates(std::vector<std::string> buffer_names, const plan& p) {
    for (std::size_t i = 0; i < p.intermediates.size(); ++i)
        buffer_names.push_back(intermediate_name(i));
    return buffer_names;
}

std::string name_of_storage(const storage* memory, const scope& inputs) {
    std::string found;
    std::int64_t largest = 0;
    for (const auto& [name, value] : inputs)
        if (const region* r = value.as<region>();
            r != nullptr && r->memory.get() == memory && element_count(r->shape) > largest) {
            found = name;
            largest = element_count(r->shape);
        }
    return found;
}

explanation::explanation(std::vector<output> outputs, const scope& inputs, const device_profile& profile) {
    std::vector<assignment> assignments = assignments_to(outputs);
    const signature key = blaming({}, [&] { return signature_of(assignments); });
    graph = decode(key);
    refuse_too_large(graph);
    steps = compile(key, profile, &kernels);

    // A signature leaves out storages and scalars, so they are numbered again the way that it numbered them.
    std::vector<output_request> requests;
    std::vector<std::string> target_names;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (element_count(assignments[i].value.shape()) == 0)
            continue;
        const std::string& name = outputs[i].name;
        for (const term& each : split_parts({&assignments[i].value, 1})) {
            requests.push_back({each.get(), &outputs[i].target, 0});
            target_names.push_back(name);
        }
        if (is_complex(assignments[i].value.type()))
            output_names.insert(output_names.end(), {"real(" + name + ")", "imag(" + name + ")"});
        else
            output_names.push_back(name);
    }
    signature unused;
    bindings bound;
    encode(requests, current_math_mode(), unused, bound);
    for (const node* argument : bound.arguments)
        scalars.push_back(argument->value);

    buffer_names.resize(graph.buffers);
    for (std::size_t i = 0; i < output_names.size(); ++i)
        buffer_names[graph.outputs[i].target.buffer] = target_names[i];
    for (const node* load : bound.loads) {
        const auto buffer = std::ranges::find(bound.buffers, load->memory.get()) - bound.buffers.begin();
        const std::string name = name_of_storage(load->memory.get(), inputs);
        buffer_names[buffer] = name.empty() ? fmt::format("table {}", buffer) : name;
    }
    buffer_names = with_intermediates(std::move(buffer_names), steps);
}

std::string explanation::label_of(const node& n) const {
    return std::visit(labeller{*this, n}, n.is);
}

std::string type_and_shape(dtype type, const dims& shape) {
    return fmt::format("{}[{}]", short_name_of(type), fmt::join(shape, ","));
}

std::string_view role_of_input(const node& n, std::size_t i) {
    if (n.as<prim::scatter>() != nullptr)
        return std::array{"into", "at", "values"}[i];
    if (n.as<prim::gather>() != nullptr)
        return std::array{"from", "at"}[i];
    if (n.as<prim::call>() != nullptr && !n.as<prim::call>()->sorts())
        return std::array{"real", "imaginary"}[i];
    if (n.as<prim::accumulate>() == nullptr)
        return {};
    const accumulation_inputs inputs = inputs_of(n);
    for (const auto& [role, part] : {std::pair{"start", inputs.start}, std::pair{"step", inputs.step},
                                     std::pair{"merge", inputs.merge}, std::pair{"carry", inputs.carry}})
        if (std::ranges::any_of(part, [&](const term& t) { return &t == &n.inputs[i]; }))
            return role;
    return {};
}

} // namespace fusel::detail::tool
