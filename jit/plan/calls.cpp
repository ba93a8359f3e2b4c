#include "plan/calls.hpp"

#include "calls/sort_plan.hpp"
#include "ir/missing_double.hpp"
#include "ir/shapes.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// Row-major elements from `offset` on. Those of a transform are complex: two parts, side by side.
struct packed {
    std::int64_t buffer;
    std::int64_t offset = 0;

    /// Where one part of an operand or the result of `call` lies.
    [[nodiscard]] destination part(const node& call, std::size_t which) const {
        dims strides = row_major_strides(call.shape);
        for (std::int64_t& stride : strides)
            stride *= std::ssize(call.inputs);
        return {buffer, offset + static_cast<std::int64_t>(which), strides, 0};
    }
};

kernel_argument buffer_argument(std::int64_t buffer) {
    return {kernel_argument::source::buffer, sizeof(void*), buffer};
}

std::optional<packed> as_packed_operand(const node& call, const substitutions& known) {
    std::optional<packed> found;
    for (std::int64_t part = 0; const term& operand : call.inputs) {
        const auto* load = known.resolve(*operand.get()).as<prim::load>();
        if (load == nullptr || !is_contiguous(call.shape, load->strides, std::ssize(call.inputs)))
            return std::nullopt;
        found = found.value_or(packed{load->buffer, load->offset});
        if (load->buffer != found->buffer || load->offset != found->offset + part++)
            return std::nullopt;
    }
    return found;
}

/// One call, whose result has a node for each part that the statement uses.
class planned_call {
public:
    planned_call(const call_planner& with, const node& first, std::span<const node* const> all)
        : with_(with), call_(first), how_(std::get<prim::call>(first.is)) {
        for (const node* n : all) {
            const auto* other = n->as<prim::call>();
            if (other != nullptr && other->to == how_.to && other->axes == how_.axes &&
                std::ranges::equal(n->inputs, first.inputs, {}, &term::get, &term::get))
                parts_.push_back(n);
            else if (const auto* load = n->as<prim::load>())
                loaded_.push_back(load->buffer);
        }
    }

    void add(std::span<write> outputs) {
        result_.buffer = result_buffer(outputs);
        how_.sorts() ? add_sort() : add_transform();
        for (const node* n : parts_)
            with_.known.replace(*n, load_of(result_of(*n), share(*n)));
    }

private:
    [[nodiscard]] destination result_of(const node& n) const {
        return result_.part(call_, n.as<prim::call>()->part);
    }

    [[nodiscard]] std::int64_t temporary(dtype type, std::string_view why) const {
        return with_.out.add_temporary(how_.sorts() ? type : complex_type(type), call_.shape, why).buffer;
    }

    /// The buffer that the statement assigns the whole result to, if it reads nothing there; or else a
    /// temporary, which may then take that buffer's place.
    [[nodiscard]] std::int64_t result_buffer(std::span<write> outputs) const {
        for (write& candidate : outputs) {
            const std::int64_t buffer = candidate.target.buffer;
            const auto takes_its_part = [&](const write& w) {
                const node* n = w.value.get();
                return w.target.buffer == buffer && std::ranges::count(parts_, n) != 0 &&
                       w.target.offset == n->as<prim::call>()->part &&
                       is_contiguous(n->shape, w.target.strides, std::ssize(n->inputs));
            };
            if (std::ranges::count_if(outputs, takes_its_part) != std::ssize(call_.inputs))
                continue;
            // They may differ along axes of extent 1, which would hide that nothing is left to write.
            for (write& w : outputs)
                if (takes_its_part(w))
                    w.target.strides = packed{buffer}.part(call_, 0).strides;
            if (std::ranges::count(loaded_, buffer) == 0)
                return buffer;
            if (candidate.target.replaceable == element_count(call_.shape)) {
                candidate.target.buffer = temporary(call_.type, "the statement reads what it overwrites");
                with_.out.add_adoption(buffer, candidate.target.buffer);
                return candidate.target.buffer;
            }
        }
        return temporary(call_.type,
                         how_.sorts() ? "it is the result of a sort" : "it is the result of a transform");
    }

    [[nodiscard]] packed store_operand(packed at) const {
        std::vector<write> writes;
        for (const term& operand : call_.inputs)
            writes.push_back({operand, at.part(call_, writes.size())});
        with_.write_all(writes);
        return at;
    }

    void add_sort() const {
        const dtype type = call_.input(0).type;
        std::optional<packed> operand = as_packed_operand(call_, with_.known);
        if (!operand)
            operand = store_operand({temporary(type, "a sort reads whole rows from memory")});
        const std::int64_t length = call_.shape[call_.shape.size() - 1];
        const sort_plan sort = plan_sort({type, how_.to == prim::call::routine::argsort,
                                          element_count(call_.shape) / length, length, operand->offset},
                                         with_.profile);

        std::vector buffers{operand->buffer, result_.buffer};
        for (const auto& [held, shape, why] : sort.temporaries)
            buffers.push_back(with_.out.add_temporary(held, shape, why).buffer);
        const std::size_t program = with_.out.add_program(sort.source);
        for (const sort_plan::step& step : sort.steps) {
            launch made{.program = program,
                        .kernel = step.kernel,
                        .arguments = step.arguments,
                        .groups = static_cast<std::size_t>(step.groups),
                        .group_size = static_cast<std::size_t>(step.group_size),
                        .summary = step.summary,
                        .traffic = step.traffic};
            for (kernel_argument& argument : made.arguments)
                if (argument.from == kernel_argument::source::buffer)
                    argument.value = buffers[argument.value];
            for (buffer_traffic& moved : made.traffic)
                moved.buffer = buffers[moved.buffer];
            add_launch(std::move(made), *operand);
        }
    }

    /// The first pass of a forward transform can read an array where it lies. All others work in place.
    void add_transform() const {
        if (call_.type == dtype::f64 && !with_.profile.has_double)
            throw missing_double(name_of(how_.to));
        const bool inverse = how_.to == prim::call::routine::inverse_fourier;
        std::optional<packed> operand = as_packed_operand(call_, with_.known);
        if (!operand || operand->offset != 0 || inverse)
            operand = store_operand(result_);
        const dtype type = complex_type(call_.type);
        const std::int64_t count = element_count(call_.shape);
        for (std::size_t axis = 0; axis < call_.shape.size(); ++axis) {
            if (!how_.covers(axis))
                continue;
            const std::int64_t length = call_.shape[axis];
            const std::int64_t after = row_major_strides(call_.shape)[axis];
            add_launch({.arguments = {buffer_argument(operand->buffer), buffer_argument(result_.buffer)},
                        .summary = fmt::format("VkFFT's {} along axis {}, of length {}", name_of(how_.to),
                                               axis, length),
                        .traffic = {{operand->buffer, count * size_of(type), 0},
                                    {result_.buffer, 0, count * size_of(type)}},
                        .fourier = fourier_job{type, count / length / after, length, after, inverse,
                                               operand->buffer == result_.buffer}},
                       *operand);
            operand = result_;
        }
    }

    void add_launch(launch made, packed operand) const {
        with_.out.add_launch(std::move(made));
        if (with_.graphs == nullptr)
            return;
        kernel_graph& graph = with_.graphs->emplace_back();
        std::vector<std::size_t> inputs;
        for (const term& input : call_.inputs) {
            graph.steps.push_back({load_of(operand.part(call_, inputs.size()), input), {}});
            inputs.push_back(inputs.size());
        }
        for (const node* n : parts_) {
            graph.results.push_back({graph.steps.size(), result_.buffer});
            graph.steps.push_back({share(*n), inputs});
        }
    }

    const call_planner& with_;
    const node& call_;
    const prim::call& how_;
    std::vector<const node*> parts_;
    std::vector<std::int64_t> loaded_; ///< the buffers that the statement reads
    packed result_{};
};

} // namespace

void call_planner::plan_call(const node& call, std::span<const node* const> all,
                             std::span<write> outputs) const {
    planned_call(*this, call, all).add(outputs);
}

} // namespace fusel::detail
