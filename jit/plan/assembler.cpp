#include "plan/assembler.hpp"

#include "ir/shapes.hpp"
#include "plan/gemm.hpp"
#include "plan/traffic.hpp"

#include <fmt/format.h>

#include <map>

namespace fusel::detail {

assembler::assembler(std::int64_t buffers, math_mode math, const device_profile& profile)
    : buffers_(buffers), profile_(profile), functions_(profile, math) {
    plan_.math = math;
}

destination assembler::add_temporary(dtype type, const dims& shape, std::string_view why) {
    plan_.intermediates.push_back({type, shape, std::string(why)});
    return {buffers_ + std::ssize(plan_.intermediates) - 1, 0, row_major_strides(shape), 0};
}

bool assembler::add_launch(kernel& k, const schedule& s) {
    std::vector<buffer_traffic> traffic = traffic_of(k);
    if (s.unroll > 1)
        unroll(k, s.unrolled, s.unroll);
    emitted_kernel emitted = emit(k, s, profile_, functions_);
    int bytes = 0;
    for (const kernel_argument& argument : emitted.arguments)
        bytes = static_cast<int>(round_up(bytes, argument.bytes)) + argument.bytes;
    if (bytes > profile_.argument_bytes)
        return false;

    const auto [entry, is_new] = kernel_numbers_.try_emplace(emitted.text(""), kernel_numbers_.size());
    if (is_new) {
        plan_.kernel_names.push_back(fmt::format("{}_{}", emitted.kind, entry->second));
        kernels_ += "\n" + emitted.text(plan_.kernel_names.back());
    }
    for (const kernel_argument& argument : emitted.arguments)
        plan_.checks_indices |= argument.from == kernel_argument::source::fault;
    plan_.launches.push_back({entry->second, std::move(emitted.arguments),
                              static_cast<std::size_t>(emitted.groups), static_cast<std::size_t>(s.group),
                              describe(k, s), std::move(traffic)});
    launch& added = plan_.launches.back();
    if (s.product)
        added.gemm = as_gemm(k, s.product->operands, profile_, added.arguments);
    if (added.gemm)
        added.summary = "CLBlast's gemm runs in its place";
    return true;
}

void assembler::add_adoption(std::int64_t buffer, std::int64_t temporary) {
    plan_.adoptions.push_back({buffer, temporary});
}

// A run takes all its memory before the first launch, so that running out changes nothing. A long chain of
// kernels would then hold a buffer for each link, unless a later temporary reuses one that is finished with.
void assembler::share_temporaries() {
    const auto for_each_use = [&](auto visit) {
        std::size_t step = 0;
        for (; step < plan_.launches.size(); ++step)
            for (kernel_argument& argument : plan_.launches[step].arguments)
                if (argument.from == kernel_argument::source::buffer && argument.value >= buffers_)
                    visit(argument.value, step);
        for (adoption& a : plan_.adoptions)
            visit(a.temporary, step);
    };
    std::vector<std::size_t> last_use(plan_.intermediates.size());
    for_each_use([&](std::int64_t buffer, std::size_t step) { last_use[buffer - buffers_] = step; });

    std::map<std::int64_t, std::multimap<std::size_t, std::int64_t>> by_bytes_and_last_use;
    for_each_use([&](std::int64_t& buffer, std::size_t step) {
        intermediate& held = plan_.intermediates[buffer - buffers_];
        if (held.temporary < 0) {
            auto& candidates = by_bytes_and_last_use[held.bytes()];
            if (!candidates.empty() && candidates.begin()->first < step) {
                held.temporary = candidates.extract(candidates.begin()).mapped();
            } else {
                held.temporary = std::ssize(plan_.temporaries);
                plan_.temporaries.push_back({held.bytes()});
            }
            candidates.emplace(last_use[buffer - buffers_], held.temporary);
        }
        buffer = buffers_ + held.temporary;
    });
}

plan assembler::finish() {
    share_temporaries();
    if (!kernels_.empty())
        plan_.source = functions_.source() + kernels_;
    return std::move(plan_);
}

} // namespace fusel::detail
