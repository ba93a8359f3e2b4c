#include "runtime/execute.hpp"

#include "runtime/engine.hpp"

namespace fusel::detail {

void execute(const std::shared_ptr<executable>& ready, const operands& given, launcher& out) {
    const plan& steps = ready->steps;
    small_vector<pooled_buffer> temporaries;
    for (const temporary& wanted : steps.temporaries)
        temporaries.push_back(out.take(wanted.bytes));
    small_vector<pooled_buffer*, 16> buffers(given.buffers.begin(), given.buffers.end());
    for (pooled_buffer& temporary : temporaries)
        buffers.push_back(&temporary);
    for (const launch& step : steps.launches)
        out.on().dispatch().prepare(step);

    operands all = given;
    all.buffers = {buffers.data(), buffers.size()};
    for (const launch& step : steps.launches)
        out.add(ready, step, all);
    for (const auto& [buffer, temporary] : steps.adoptions)
        std::swap(*buffers[buffer], *buffers[temporary]);
    for (pooled_buffer& temporary : temporaries)
        out.give_back(std::move(temporary));
}

} // namespace fusel::detail
