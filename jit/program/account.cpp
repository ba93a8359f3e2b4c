#include "program/account.hpp"

#include "plan/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fusel::detail {

std::string lines_of(const task& t, const recording& all) {
    std::vector<std::pair<std::string_view, std::vector<std::uint_least32_t>>> files;
    for (const live_statement& s : t.statements) {
        const std::source_location& where = all[s.number].where;
        if (where.line() == 0)
            continue;
        auto file =
            std::ranges::find_if(files, [&](const auto& each) { return each.first == where.file_name(); });
        if (file == files.end())
            file = files.insert(file, {where.file_name(), {}});
        if (std::ranges::count(file->second, where.line()) == 0)
            file->second.push_back(where.line());
    }
    std::string text;
    for (const auto& [name, lines] : files)
        text += fmt::format("{}{}:{}", text.empty() ? "" : "; ", name, fmt::join(lines, ", "));
    return text;
}

std::string heading_of(const task& t, const recording& all) {
    const std::size_t count = t.statements.size();
    const std::size_t period = t.within.period;
    const std::string lines = lines_of(t, all);
    std::string text = lines.empty() ? "" : fmt::format("// Forced at {:?}\n", lines);
    if (t.within.steps > 1 && count > period)
        text += fmt::format("//   {} steps of a loop, {}\n", count / period,
                            t.is_loop ? "in registers" : "in one pass");
    else if (t.within.steps > 1)
        text += fmt::format("//   {} of the {} in each step of a loop\n", count,
                            period == 1 ? "1 statement" : fmt::format("{} statements", period));
    else if (count > 1)
        text += fmt::format("//   {} statements as one\n", count);
    if (!t.cut.empty())
        text += fmt::format("//   The next statement stays apart: {:?}\n", t.cut);
    return text;
}

std::string account_of(const recording& all, const std::vector<bool>& outlives, sequencer& steps) {
    struct use {
        std::string heading;
        std::string plan;
        std::size_t hash;
        int runs = 0;
    };
    std::vector<use> uses;
    std::size_t live = 0;
    steps.run(all, outlives, false, [&](const task& t) {
        std::string heading = heading_of(t, all);
        auto found = std::ranges::find_if(
            uses, [&](const use& u) { return u.hash == t.what.key.hash && u.heading == heading; });
        if (found == uses.end())
            found = uses.insert(found, {std::move(heading), to_string(t.what.steps), t.what.key.hash});
        ++found->runs;
        live += t.statements.size();
        return true;
    });
    std::string text = fmt::format("// Program: {} statements, of which {} are needed\n", all.size(), live);
    for (const use& each : uses)
        text +=
            fmt::format("\n{}{}{}", each.heading,
                        each.runs == 1 ? "" : fmt::format("//   It runs {} times\n", each.runs), each.plan);
    return text;
}

} // namespace fusel::detail
