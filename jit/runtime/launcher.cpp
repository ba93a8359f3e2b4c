#include "runtime/launcher.hpp"

#include "runtime/engine.hpp"

namespace fusel::detail {

pooled_buffer launcher::take(std::int64_t bytes) {
    return {on_.pool(), bytes};
}

void launcher::give_back(pooled_buffer /*used*/) {}

void launcher::add(const std::shared_ptr<executable>& ready, const launch& step, const operands& with) {
    on_.dispatch().enqueue(*ready, step, with);
}

void launcher::finish() {}

} // namespace fusel::detail
