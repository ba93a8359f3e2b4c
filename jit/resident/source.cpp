// The source of a resident kernel: its stages as functions, and workers that take shares of the tape.
//
// A worker waits only for shares that another has taken, and so is running. It therefore does not matter how
// many workers a device holds at once, or when it starts them.
#include "opencl/printer.hpp"
#include "opencl/syntax.hpp"
#include "resident/tape.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

// A GPU's worker takes a ticket for the next share, and fetches its entries while it waits for its turn.
constexpr std::string_view gpu_worker = R"(    local ulong entries[$PHASE_WORDS];
    global char* local buffers[$BUFFERS];
    local uint next_ticket;
    const int thread = get_local_id(0);
    if (thread == 0) {
$TABLE
    }
    for (uint phase = 0;;) {
        if (thread == 0)
            next_ticket = atomic_inc(taken);
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint ticket = next_ticket;
        if (ticket >= phases[phase_count].y)
            break;
        while (phases[phase + 1].y <= ticket)
            ++phase;
        const uint2 start = phases[phase], size = phases[phase + 1] - start;
        const uint share = ticket - start.y;
        for (uint i = thread; i < size.x; i += $GROUP)
            entries[i] = tape[start.x + i];
        if (thread == 0 && workers > 1)
            while (*done < start.y || shares_done(done) < start.y) {} // the first test is the cheaper
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (uint at = 0, round = share; at < size.x;) {
            local const ulong* entry = entries + at;
            const uint groups = entry[0] >> 32;
            uint rounds = 0, words = 0;
            switch ((uint)entry[0]) {
$CASES
            }
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            round += size.y;
            if (round >= rounds)
                at += words, round = share;
        }
        if (thread == 0 && workers > 1)
            count_share(done);
    }
)";

// A CPU's worker may lose its core at any time, so it claims a share only when that can start. It tries its
// own first, whose data is in its cache, and then those that nobody has come for. If it has to wait long, the
// worker that it waits for needs a core, so it leaves the rest to that one.
constexpr int polls_before_stealing = 200;
constexpr int polls_before_leaving = 1 << 19;
constexpr std::string_view cpu_worker = R"(    global char* buffers[$BUFFERS];
$TABLE
    const uint worker = atomic_inc(taken);
    if (worker >= workers)
        return;
    for (uint phase = 0; phase < phase_count; ++phase) {
        const uint2 start = phases[phase], end = phases[phase + 1];
        const uint shares = end.y - start.y;
        for (uint tries = 0, polls = 0; shares_done(done) < end.y; ++polls) {
            if (polls == $PATIENCE)
                return;
            if (tries == workers || (tries == 1 && polls < $GRACE))
                continue;
            const uint share = (worker + tries++) % workers;
            volatile global uint* claimed = counters + (2 + share) * $SPACING;
            if (share >= shares || *claimed > phase || atomic_max(claimed, phase + 1) > phase)
                continue;
            for (global const ulong* entry = tape + start.x; entry < tape + end.x;) {
                const uint groups = entry[0] >> 32;
                const int first = groups * share / shares, last = groups * (share + 1) / shares;
                switch ((uint)entry[0]) {
$CASES
                }
            }
            count_share(done);
        }
    }
)";

// There are two sets of counters, and each launch clears that of the next.
constexpr std::string_view resident_frame = R"(
uint shares_done(volatile global uint* done) {
    $ACQUIRE
}

void count_share(volatile global uint* done) {
    $RELEASE
}

// Runs a tape of launches, each by one of the stages above.
__attribute__((reqd_work_group_size($GROUP, 1, 1)))
kernel void resident(
    global const ulong* restrict tape, uint entry_words, uint phase_count, uint workers,
    volatile global uint* both_counters, uint turn,$PARAMETERS) {
$OPENING    global const uint2* phases = (global const uint2*)(tape + entry_words);
    volatile global uint* counters = both_counters + turn * $COUNTERS;
    volatile global uint *taken = counters, *done = counters + $SPACING;
    if (get_global_id(0) == 0)
        for (int i = 0; i < $COUNTERS; i += $SPACING)
            both_counters[(1 - turn) * $COUNTERS + i] = 0;
$WORKER}
)";

// OpenCL 1.2 orders memory only within a group, so each driver has its own way.
std::string_view acquire_code(const device_profile& profile) {
    return profile.has_ptx ? R"(uint count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(done) : "memory");
    return count;)"
           : profile.pocl  ? "return __atomic_load_n(done, __ATOMIC_ACQUIRE);"
                           : R"(const uint count = atomic_add(done, 0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    return count;)";
}

std::string_view release_code(const device_profile& profile) {
    return profile.has_ptx
               ? R"(asm volatile("red.release.gpu.global.add.u32 [%0], 1;" :: "l"(done) : "memory");)"
           : profile.pocl ? "__atomic_fetch_add(done, 1, __ATOMIC_ACQ_REL);"
                          : "mem_fence(CLK_GLOBAL_MEM_FENCE);\n    atomic_inc(done);";
}

std::string call_of(const stage& s, std::size_t number, std::string_view place,
                    const function_library& functions) {
    std::string text = fmt::format("stage_{}({}{}", number, place, s.local_bytes != 0 ? ", room" : "");
    for (std::size_t i = 0; i < s.code.parameters.size(); ++i) {
        const loops::val& name = s.code.parameters[i].name;
        const dtype type = functions.held_as(name->type);
        const char* const form = name->named->lives_in == loops::space::global
                                     ? "(global {}*)buffers[entry[{}]]"
                                 : type == dtype::f64 ? "as_{}(entry[{}])"
                                 : type == dtype::f32 ? "as_{}((uint)entry[{}])"
                                                      : "({})entry[{}]";
        text += (i % 3 == 0 ? ",\n            " : ", ") +
                fmt::format(fmt::runtime(form), stored_name(type), i + 1);
    }
    return text + ");";
}

std::string case_of(const stage& s, std::size_t number, int group, const device_profile& profile,
                    const function_library& functions) {
    const std::size_t words = 1 + s.code.parameters.size();
    const int own = s.code.group;
    if (!profile.gpu)
        return fmt::format("    for (int group = first; group < last; ++group)\n        {}\n    entry += {};",
                           call_of(s, number, "group, 0", functions), words);
    if (s.cooperates)
        return fmt::format("    rounds = groups, words = {};\n    if (round < rounds{})\n        {}", words,
                           own < group ? fmt::format(" && thread < {}", own) : "",
                           call_of(s, number, "round, thread", functions));
    return fmt::format(
        "    rounds = (groups * {0} + {1}) / {2}, words = {3};\n"
        "    if ({4} < groups * {0})\n        {5}",
        own, group - 1, group, words, fmt::format("round * {} + thread", group),
        call_of(s, number,
                fmt::format("(round * {0} + thread) / {1}, (round * {0} + thread) % {1}", group, own),
                functions));
}

std::string shifted(const std::string& lines, std::size_t columns) {
    const std::string margin(columns, ' ');
    return margin + replace_all(lines, "\n", "\n" + margin);
}

} // namespace

program_source resident_source(const stage_set& stages, const device_profile& profile) {
    const int group = stages.group(profile);
    const math_mode math = stages.all()[0]->math;
    function_library functions(profile, math);
    std::string definitions;
    std::vector<std::string> cases;
    std::int64_t room = 0;
    for (const auto& s : stages.all()) {
        const kernel_text text = print_stage(s->code, functions, {profile.gpu, group});
        definitions += "\n" + text.named(fmt::format("stage_{}", cases.size()));
        cases.push_back(fmt::format("case {}:\n{}\n    break;", cases.size(),
                                    case_of(*s, cases.size(), group, profile, functions)));
        room = std::max(room, s->local_bytes);
    }
    std::string parameters;
    std::string table;
    for (std::size_t i = 0; i < tape::most_buffers; ++i) {
        parameters += fmt::format("{}{}global char* b{}", i == 0 ? "" : ",", i % 4 == 0 ? "\n    " : " ", i);
        table += fmt::format("{0}buffers[{1}] = b{1};", i == 0 ? "" : i % 4 == 0 ? "\n" : " ", i);
    }
    std::string opening;
    if (!functions.opening_of_kernel().empty())
        opening = fmt::format("    {}\n", functions.opening_of_kernel());
    if (room != 0)
        opening += fmt::format("    local char room[{}] __attribute__((aligned({})));\n", room,
                               loops::room_alignment);

    std::string text(resident_frame);
    for (const auto& [word, meaning] : std::initializer_list<std::pair<std::string_view, std::string>>{
             {"$WORKER", std::string(profile.gpu ? gpu_worker : cpu_worker)},
             {"$ACQUIRE", std::string(acquire_code(profile))},
             {"$RELEASE", std::string(release_code(profile))},
             {"$OPENING", opening},
             {"$PARAMETERS", parameters},
             {"$TABLE", shifted(table, profile.gpu ? 8 : 4)},
             {"$CASES", shifted(fmt::format("{}", fmt::join(cases, "\n")), profile.gpu ? 12 : 16)},
             {"$GROUP", std::to_string(group)},
             {"$BUFFERS", std::to_string(tape::most_buffers)},
             {"$PHASE_WORDS", std::to_string(tape::phase_words)},
             {"$COUNTERS", std::to_string(tape::counter_words(profile))},
             {"$SPACING", std::to_string(tape::counter_spacing)},
             {"$GRACE", std::to_string(polls_before_stealing)},
             {"$PATIENCE", std::to_string(polls_before_leaving)}})
        text = replace_all(std::move(text), word, meaning);
    return {functions.source() + definitions + text,
            {{"resident", fmt::format("a tape of {} kinds of launch", cases.size())}},
            math};
}

} // namespace fusel::detail
