#include "plan/assembler.hpp"

#include "ir/shapes.hpp"
#include "nest/nest.hpp"
#include "resident/tails.hpp"
#include "schedule/cost.hpp"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace fusel::detail {

namespace {

std::string_view kind_of(const kernel& k, const schedule& s) {
    return k.stores[0].scatters                             ? "scatter"
           : s.has<step::multiply>()                        ? "product"
           : !k.scans.empty()                               ? "scan"
           : k.loops.empty()                                ? "map"
           : k.stores_inside                                ? "rows"
           : k.passes.empty() && k.loops.back().is_repeat() ? "loop"
                                                            : "reduce";
}

} // namespace

assembler::assembler(std::int64_t buffers, math_mode math, const device_profile& profile)
    : buffers_(buffers), profile_(profile), functions_(profile, math) {
    generated_.math = math;
}

destination assembler::add_temporary(dtype type, const dims& shape, std::string_view why) {
    plan_.intermediates.push_back({type, shape, std::string(why)});
    return {buffers_ + std::ssize(plan_.intermediates) - 1, 0, row_major_strides(shape), 0};
}

std::optional<loops::function> assembler::add_launch(const kernel& k, const schedule& s, launch facts) {
    loop_nest nest = build_nest(k, s, profile_, generated_.math);
    remove_unused(nest.code);
    outline_helpers(nest.code, profile_.gpu ? 48 : 16);
    int bytes = 0;
    for (const auto& [name, argument] : nest.code.parameters) {
        bytes = static_cast<int>(round_up(bytes, argument.bytes)) + argument.bytes;
        facts.arguments.push_back(argument);
    }
    if (bytes > profile_.argument_bytes || std::ssize(facts.arguments) > profile_.most_arguments() ||
        needs_of(nest.code).local_bytes > profile_.local_bytes)
        return std::nullopt;

    kernels_.push_back(
        {plan_.launches.size(), kind_of(k, s), nest.code, print_kernel(nest.code, functions_)});
    for (const kernel_argument& argument : facts.arguments)
        plan_.checks_indices |= argument.from == kernel_argument::source::fault;
    facts.groups = static_cast<std::size_t>(nest.groups);
    facts.group_size = static_cast<std::size_t>(s.group);
    if (const auto* product = s.find<step::multiply>())
        facts.gemm = as_gemm(k, product->operands, profile_, [&](std::int64_t buffer) {
            const auto holds_it = [buffer](const kernel_argument& each) {
                return each.from == kernel_argument::source::buffer && each.value == buffer;
            };
            return std::ranges::find_if(facts.arguments, holds_it) - facts.arguments.begin();
        });
    facts.summary = facts.gemm ? "CLBlast's gemm runs in its place" : describe(k, s);
    // A repeat may make any number of steps, so its estimate does not show it to be short.
    if (!facts.gemm && facts.microseconds > 0 && std::ranges::none_of(k.loops, &loop::is_repeat))
        facts.staged = make_stage(nest.code, kernels_.back().text.rest, generated_.math, nest.groups,
                                  facts.microseconds - launch_time(profile_), profile_);
    plan_.launches.push_back(std::move(facts));
    return std::move(nest.code);
}

std::size_t assembler::add_program(const program_source& source) {
    const std::size_t number =
        std::ranges::find(plan_.programs, source.text, &program_source::text) - plan_.programs.begin();
    if (number == plan_.programs.size())
        plan_.programs.push_back(source);
    return number;
}

void assembler::add_adoption(std::int64_t buffer, std::int64_t temporary) {
    plan_.adoptions.push_back({buffer, temporary});
}

assembler::mark assembler::position() const {
    return {plan_.launches.size(), plan_.adoptions.size()};
}

void assembler::add_repetition(repetition how, mark from) {
    how.first = from.launches;
    how.end = plan_.launches.size();
    how.exchanges.insert(how.exchanges.begin(),
                         plan_.adoptions.begin() + static_cast<std::ptrdiff_t>(from.adoptions),
                         plan_.adoptions.end());
    plan_.adoptions.resize(from.adoptions);
    if (how.first == how.end) // no step changes anything
        return;
    const auto within =
        std::ranges::find_if(plan_.repetitions, [&](const repetition& r) { return r.first >= how.first; });
    plan_.repetitions.insert(within, std::move(how));
}

void assembler::write_kernels() {
    std::unordered_map<std::string, std::size_t> numbers; // by text, so equal kernels are built once
    for (std::span<const generated_kernel> rest = kernels_; !rest.empty();) {
        if (const std::size_t tails = count_tails(rest);
            tails != 0 && write_with_tails(rest.first(1 + tails))) {
            rest = rest.subspan(1 + tails);
            continue;
        }
        const auto& [launch, kind, code, text] = rest.front();
        const auto [entry, is_new] = numbers.try_emplace(text.head + text.rest, generated_.kernels.size());
        if (is_new) {
            generated_.kernels.push_back({fmt::format("{}_{}", kind, entry->second), code.formulas.back()});
            generated_.text += "\n" + text.named(generated_.kernels.back().name);
        }
        plan_.launches[launch].kernel = entry->second;
        rest = rest.subspan(1);
    }
}

/// Of the first. A short launch has none, since it may share a tape with them.
std::size_t assembler::count_tails(std::span<const generated_kernel> from) const {
    constexpr std::size_t longest_tail = 6 << 10; // a longer one would take registers from the head
    const launch& head = plan_.launches[from[0].launch];
    // A tape needs several short launches in a row, which one of many groups seldom has around it.
    const bool suits_tape =
        head.staged != nullptr && std::cmp_less_equal(head.groups, 2 * profile_.compute_units);
    if (suits_tape || !may_have_tails(head.groups, head.group_size, profile_))
        return 0;
    std::size_t end = 1;
    for (; end < from.size() && from[end].launch == from[0].launch + end; ++end) {
        const std::size_t at = from[end].launch;
        const auto is_bound = [at](const repetition& loop) { return loop.first == at || loop.end == at; };
        if (plan_.launches[at].groups != 1 || plan_.launches[at].staged == nullptr ||
            from[end].text.rest.size() > longest_tail || std::ranges::any_of(plan_.repetitions, is_bound))
            break;
    }
    return end - 1;
}

bool assembler::write_with_tails(std::span<const generated_kernel> parts) {
    std::vector<const loops::function*> code;
    for (const generated_kernel& part : parts)
        code.push_back(&part.code);
    const std::size_t number = generated_.kernels.size();
    const std::string name = fmt::format("{}_{}", parts[0].kind, number);
    std::optional<kernel_with_tails> joined = join_tails(code, name, functions_, profile_);
    if (!joined)
        return false;
    generated_.kernels.push_back({name, parts[0].code.formulas.back()});
    generated_.text += joined->text;
    for (const generated_kernel& part : parts) {
        plan_.launches[part.launch].kernel = number;
        plan_.launches[part.launch].is_tail = &part != parts.data();
    }
    plan_.launches[parts[0].launch].staged = nullptr;
    plan_.launches[parts[0].launch].arguments = std::move(joined->arguments);
    return true;
}

// A run takes all its memory before the first launch, so that running out changes nothing. A long chain of
// kernels would then hold a buffer for each link, unless a later temporary reuses one that is finished with.
void assembler::share_temporaries() {
    const auto for_each_use = [&](auto visit) {
        std::size_t step = 0;
        for (auto next = plan_.repetitions.begin(); step < plan_.launches.size(); ++step) {
            for (; next != plan_.repetitions.end() && next->first == step; ++next) {
                for (adoption& each : next->exchanges) {
                    visit(each.buffer, step);
                    visit(each.temporary, step);
                }
                if (next->flag)
                    visit(*next->flag, step);
            }
            for (kernel_argument& argument : plan_.launches[step].arguments)
                if (argument.from == kernel_argument::source::buffer && argument.value >= buffers_)
                    visit(argument.value, step);
        }
        for (adoption& a : plan_.adoptions)
            visit(a.temporary, step);
    };
    std::vector<std::size_t> last_use(plan_.intermediates.size());
    std::vector<std::size_t> first_use(last_use.size(), SIZE_MAX);
    for_each_use([&](std::int64_t buffer, std::size_t step) {
        const std::int64_t which = buffer - buffers_;
        first_use[which] = std::min(first_use[which], step);
        last_use[which] = std::max(last_use[which], step);
    });
    // What a loop's steps hand on, or find ready, lives through all of them.
    for (const repetition& loop : plan_.repetitions) {
        const auto keep = [&](std::int64_t which) {
            last_use[which] = std::max(last_use[which], loop.end - 1);
        };
        for (std::int64_t which = 0; which < std::ssize(last_use); ++which)
            if (first_use[which] < loop.first && last_use[which] >= loop.first)
                keep(which);
        for (const auto& [buffer, temporary] : loop.exchanges) {
            keep(buffer - buffers_);
            keep(temporary - buffers_);
        }
        if (loop.flag)
            keep(*loop.flag - buffers_);
    }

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
    write_kernels();
    share_temporaries();
    if (!generated_.kernels.empty())
        generated_.text.insert(0, functions_.source());
    plan_.programs[0] = std::move(generated_);
    return std::move(plan_);
}

} // namespace fusel::detail
