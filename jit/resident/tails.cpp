#include "resident/tails.hpp"

#include "opencl/syntax.hpp"
#include "resident/stage.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

// The count wraps to 0 in the last group, which leaves it ready for the next launch.
constexpr std::string_view tail_frame = R"(
// The last group to finish runs the rest.
__attribute__((reqd_work_group_size({group}, 1, 1)))
kernel void {name}(
    {parameters}) {{
{room}    local uint finished;
    const int thread = get_local_id(0);
    const uint last = get_num_groups(0) - 1;
    {head}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (thread == 0) {{
        uint before;
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before) : "l"(count), "r"(last) : "memory");
        finished = before;
    }}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (finished != last)
        return;
    {tails}
}}
)";

/// Those of the joined kernel. Parts that take the same buffer share one.
class parameter_list {
public:
    std::string pass(const loops::parameter& wanted, dtype type) {
        const loops::symbol& named = *wanted.name->named;
        const bool is_buffer = named.lives_in == loops::space::global;
        auto found = std::ranges::find_if(
            all_, [&](const entry& each) { return is_buffer && each.argument == wanted.argument; });
        if (found == all_.end())
            found = all_.insert(found, {wanted.argument, type, is_buffer, false});
        found->written |= named.written;
        const std::string name = fmt::format("a{}", found - all_.begin());
        return found->type == type ? name : fmt::format("(global {}*){}", stored_name(type), name);
    }

    [[nodiscard]] std::string text() const {
        std::string list;
        for (std::size_t i = 0; i < all_.size(); ++i) {
            const char* const form = !all_[i].is_buffer ? "{} a{},{}"
                                     : all_[i].written  ? "global {}* a{},{}"
                                                        : "global const {}* restrict a{},{}";
            list +=
                fmt::format(fmt::runtime(form), stored_name(all_[i].type), i, i % 3 == 2 ? "\n    " : " ");
        }
        return list + "global uint* count";
    }

    [[nodiscard]] std::vector<kernel_argument> arguments() const {
        std::vector<kernel_argument> list(all_.size() + 1, {kernel_argument::source::count, 8, 0});
        std::ranges::transform(all_, list.begin(), &entry::argument);
        return list;
    }

private:
    struct entry {
        kernel_argument argument;
        dtype type;
        bool is_buffer;
        bool written;
    };
    std::vector<entry> all_;
};

} // namespace

bool may_have_tails(std::size_t groups, std::size_t group_size, const device_profile& profile) {
    constexpr std::int64_t most_waves = 5;
    return profile.has_ptx && profile.gpu &&
           std::cmp_less_equal(groups * group_size, most_waves * profile.busy_threads);
}

std::optional<kernel_with_tails> join_tails(std::span<const loops::function* const> parts,
                                            const std::string& name, function_library& functions,
                                            const device_profile& profile) {
    const int group = parts[0]->group;
    parameter_list parameters;
    std::string definitions;
    std::vector<std::string> calls;
    std::int64_t room = 0;
    for (const loops::function* part : parts) {
        const bool is_head = calls.empty();
        const group_needs needs = needs_of(*part);
        if (needs.cooperates && !runs_in(part->group, group, profile))
            return std::nullopt;
        room = std::max(room, needs.local_bytes);
        const kernel_text text = print_stage(*part, functions, {true, group, is_head});
        const std::string own =
            fmt::format("{}_{}", name, is_head ? "head" : fmt::format("tail{}", calls.size()));
        definitions += "\n" + text.named(own);

        std::vector<std::string> given{is_head ? "get_group_id(0), thread" : "0, item"};
        if (needs.local_bytes != 0)
            given.emplace_back("room");
        for (const loops::parameter& each : part->parameters)
            given.push_back(parameters.pass(each, functions.held_as(each.name->type)));
        calls.push_back(fmt::format(
            "{}{}({});",
            is_head
                ? ""
                : fmt::format("for (int item = thread; item < {}; item += {})\n        ", part->group, group),
            own, fmt::join(given, ", ")));
    }
    std::vector<kernel_argument> arguments = parameters.arguments();
    if (std::ssize(arguments) > profile.most_arguments() ||
        room + loops::room_alignment > profile.local_bytes)
        return std::nullopt;
    const std::string declaration =
        fmt::format("    local char room[{}] __attribute__((aligned({})));\n", room, loops::room_alignment);
    definitions += fmt::format(
        tail_frame, fmt::arg("group", group), fmt::arg("name", name),
        fmt::arg("parameters", parameters.text()), fmt::arg("room", room != 0 ? declaration : ""),
        fmt::arg("head", calls[0]),
        fmt::arg("tails", fmt::join(std::span(calls).subspan(1),
                                    "\n    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n    ")));
    return kernel_with_tails{std::move(definitions), std::move(arguments)};
}

} // namespace fusel::detail
