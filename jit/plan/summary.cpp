#include "plan/summary.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail {

std::string format_bytes(std::int64_t bytes) {
    if (bytes < 1024)
        return fmt::format("{} B", bytes);
    const int thousands = std::ilogb(bytes) / 10;
    return fmt::format("{:.2f} {}iB", std::ldexp(bytes, -10 * thousands), " KMGTPE"[thousands]);
}

std::string plan_key(const plan& p) {
    return fmt::format("{:016x}", p.signature_hash);
}

std::string program_key(const plan& p) {
    std::string keys;
    for (const program_source& source : p.programs)
        if (!source.kernels.empty())
            keys += (keys.empty() ? "" : " ") + source.key();
    return keys;
}

std::string source_of(const plan& p) {
    std::string text;
    for (const program_source& source : p.programs)
        text += (text.empty() ? "" : "\n") + source.text;
    return text;
}

std::string kernel_name(const plan& p, const launch& l) {
    return l.fourier ? "fourier" : p.programs[l.program].kernels[l.kernel].name;
}

std::string intermediate_name(std::size_t index) {
    return fmt::format("t{}", index);
}

std::string summarize_launch_count(const plan& p) {
    std::string text = fmt::format("Plan: {} launch{}", p.launch_count(), p.launch_count() == 1 ? "" : "es");
    const auto before = [&](std::size_t end) {
        return std::ranges::count(std::span(p.launches).first(end), false, &launch::is_tail);
    };
    for (const repetition& loop : p.repetitions)
        text += fmt::format(", a loop of {}{}",
                            before(loop.end) == before(loop.first) + 1
                                ? fmt::format("launch {}", before(loop.end))
                                : fmt::format("launches {} to {}", before(loop.first) + 1, before(loop.end)),
                            loop.flag ? " with a test" : "");
    return text;
}

std::string summarize_keys(const plan& p) {
    const std::string programs = program_key(p);
    return fmt::format("cache keys: plan {}{}{}", plan_key(p), programs.empty() ? "" : ", program ",
                       programs);
}

std::string summarize_intermediate(const plan& p, std::size_t index) {
    const intermediate& held = p.intermediates[index];
    const std::size_t first_tenant =
        std::ranges::find(p.intermediates, held.temporary, &intermediate::temporary) -
        p.intermediates.begin();
    return fmt::format("temporary {} of {}{}, {}{}: {}", intermediate_name(index), format_bytes(held.bytes()),
                       first_tenant == index ? "" : " in the memory of " + intermediate_name(first_tenant),
                       name_of(held.type), held.shape, held.why);
}

std::string summarize_launch(const plan& p, const launch& l) {
    if (l.fourier)
        return fmt::format("{}: {}", kernel_name(p, l), l.summary);
    if (l.is_tail)
        return fmt::format("then its last group: {} work-items; {}", l.group_size, l.summary);
    return fmt::format("{}: {} x {} work-items; {}", kernel_name(p, l), l.groups, l.group_size, l.summary);
}

std::string summarize_traffic(const launch& l) {
    return fmt::format("reads {}, writes {}", format_bytes(l.bytes_read()), format_bytes(l.bytes_written()));
}

std::string summarize_estimate(const launch& l) {
    return fmt::format("estimated {:.1f} µs{}{}", l.microseconds, l.rejected.empty() ? "" : "; ", l.rejected);
}

std::string summarize(const plan& p) {
    std::string text = fmt::format("// {}\n//   {}\n", summarize_launch_count(p), summarize_keys(p));
    for (std::size_t i = 0; i < p.intermediates.size(); ++i)
        text += fmt::format("//   {}\n", summarize_intermediate(p, i));
    for (const launch& l : p.launches)
        text += fmt::format("//   {}; {}{}\n", summarize_launch(p, l), summarize_traffic(l),
                            l.microseconds == 0 ? "" : "\n//     " + summarize_estimate(l));
    return text;
}

std::string to_string(const plan& p) {
    return summarize(p) + source_of(p);
}

} // namespace fusel::detail
