#include "program/account.hpp"

#include "plan/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fusel::detail {
namespace {

source_line line_at(const std::source_location& where) {
    return {where.file_name(), where.line(), where.column()};
}

statement_labels recorded_lines(const recording& all) {
    return {[&all](std::size_t number) { return line_at(all[number].where); }};
}

template <class T>
void add_once(std::vector<T>& list, const T& item) {
    if (std::ranges::count(list, item) == 0)
        list.push_back(item);
}

std::vector<source_line> lines_in(const task& t, const statement_labels& labels) {
    std::vector<source_line> lines;
    for (const live_statement& s : t.statements)
        add_once(lines, labels.line_of(s.number));
    return lines;
}

bool writes(const task& t, array_id array) {
    const auto is_it = [&](std::int64_t buffer) {
        return buffer < std::ssize(t.buffers) && t.buffers[buffer].array == array;
    };
    for (const launch& l : t.what.steps.launches)
        if (std::ranges::any_of(l.traffic,
                                [&](const buffer_traffic& b) { return b.written != 0 && is_it(b.buffer); }))
            return true;
    return std::ranges::any_of(t.what.steps.adoptions, is_it, &adoption::buffer);
}

bool writes(std::span<const live_statement> statements, const recording& all, array_id array) {
    return std::ranges::any_of(statements, [&](const live_statement& s) {
        return std::ranges::any_of(s.is->accesses, [&](const form_access& a) {
            return a.writes && all.arrays_of(all[s.number])[a.buffer] == array;
        });
    });
}

/// The results that nothing reads after the task, if its plan leaves their array alone or stores a later one.
std::vector<passage::dropped_store> dropped_in(const task& t, const recording& all,
                                               const statement_labels& labels) {
    std::vector<passage::dropped_store> dropped;
    for (std::span rest = t.statements; !rest.empty(); rest = rest.subspan(1)) {
        const live_statement& s = rest[0];
        std::vector<std::int64_t> written;
        std::vector<std::int64_t> buffers;
        std::size_t output = 0;
        for (const form_access& a : s.is->accesses) {
            if (!a.writes)
                continue;
            add_once(written, a.buffer);
            const array_id array = all.arrays_of(all[s.number])[a.buffer];
            if (s.lives[output++] < rest.size() && (!writes(t, array) || writes(rest.subspan(1), all, array)))
                add_once(buffers, a.buffer);
        }
        for (const std::int64_t buffer : buffers) {
            const source_line at = labels.line_of(s.number);
            const auto position = 1 + (std::ranges::find(written, buffer) - written.begin());
            const std::string name = labels.name_of        ? labels.name_of(s.number, buffer)
                                     : written.size() == 1 ? "its result"
                                                           : fmt::format("its result {}", position);
            const auto known = std::ranges::find_if(
                dropped, [&](const passage::dropped_store& d) { return d.at == at && d.array == name; });
            const auto is_here = [&](const live_statement& each) {
                // The adjoint of a line may be several statements, with different results.
                const auto is_it = [&](const form_access& other) {
                    return other.writes &&
                           (!labels.name_of || labels.name_of(each.number, other.buffer) == name);
                };
                return labels.line_of(each.number) == at && std::ranges::any_of(each.is->accesses, is_it);
            };
            if (known != dropped.end())
                ++known->count;
            else
                dropped.push_back(
                    {at, name, 1, static_cast<std::size_t>(std::ranges::count_if(t.statements, is_here))});
        }
    }
    return dropped;
}

passage passage_of(const task& t, const recording& all, const statement_labels& labels) {
    const std::size_t count = t.statements.size();
    return {lines_in(t, labels),
            count,
            t.within.steps > 1 ? std::max<std::size_t>(count / t.within.period, 1) : 1,
            t.is_loop,
            dropped_in(t, all, labels),
            std::string(t.cut)};
}

/// A swap changes the names of arrays, so each has the one of its first use.
std::vector<std::string> buffer_names_of(const task& t, const recording& all,
                                         const statement_labels& labels) {
    std::vector<std::string> names(t.buffers.size());
    for (const live_statement& s : t.statements)
        for (const form_access& a : s.is->accesses)
            for (std::size_t i = 0; i < names.size() && labels.name_of; ++i)
                if (names[i].empty() && t.buffers[i].array == all.arrays_of(all[s.number])[a.buffer])
                    names[i] = labels.name_of(s.number, a.buffer);
    for (std::size_t i = 0; i < names.size() && labels.name_of; ++i)
        if (t.buffers[i].array == table_of_scalars)
            names[i] = "the scalars of the steps";
    return names;
}

void join(std::vector<passage>& passages, passage added) {
    const auto known = std::ranges::find_if(passages, [&](const passage& p) {
        return p.lines == added.lines && p.statements == added.statements && p.dropped == added.dropped;
    });
    if (known == passages.end())
        return passages.push_back(std::move(added));
    for (passage::variant& each : added.variants)
        if (const auto same = std::ranges::find(known->variants, each.what, &passage::variant::what);
            same != known->variants.end())
            same->runs += each.runs;
        else
            known->variants.push_back(std::move(each));
}

std::string comment_on(const passage& p, std::size_t indent) {
    std::string text = comment(indent, to_string(p.lines) + ": " + summarize_passage(p));
    for (const passage::dropped_store& each : p.dropped)
        text += comment(indent + 2, to_string({&each.at, 1}) + ": " + summarize_dropped(each));
    return p.cut.empty() ? text : text + comment(indent + 2, summarize_cut(p));
}

} // namespace

std::size_t passage::runs() const {
    std::size_t sum = 0;
    for (const variant& each : variants)
        sum += each.runs;
    return sum;
}

const passage::variant& passage::commonest() const {
    return *std::ranges::max_element(variants, {}, &variant::runs);
}

std::size_t account::add(const recording& all, const std::vector<bool>& outlives, bool is_cut_short,
                         sequencer& steps, const statement_labels& labels) {
    std::vector<bool> has_run(all.size());
    std::vector<section> found;
    std::optional<std::size_t> first;
    const std::size_t done = steps.run(all, outlives, is_cut_short, [&](const task& t) {
        if (std::exchange(first, t.within.first) != t.within.first)
            found.push_back({t.within.steps > 1, t.within.period, t.within.steps});
        std::shared_ptr<const planned>& kept = plans_[t.what.key];
        if (kept == nullptr)
            kept = std::make_shared<planned>(t.what);
        passage ran = passage_of(t, all, labels);
        ran.variants.push_back({kept, buffer_names_of(t, all, labels), 1});
        for (const source_line& line : ran.lines)
            add_once(found.back().lines, line);
        join(found.back().passages, std::move(ran));
        for (const live_statement& s : t.statements)
            has_run[s.number] = true;
        return true;
    });
    for (section& each : found)
        add(std::move(each));
    for (std::size_t number = 0; number < done; ++number)
        if (!has_run[number])
            ++unread[labels.line_of(number)];
    statements += done;
    return done;
}

void account::add(section ended) {
    std::ranges::sort(ended.lines);
    const auto known = std::ranges::find_if(sections, [&](const section& s) {
        return s.is_loop == ended.is_loop && s.lines == ended.lines &&
               (!s.is_loop || s.period == ended.period);
    });
    if (known == sections.end())
        return sections.push_back(std::move(ended));
    known->steps += ended.steps;
    for (passage& each : ended.passages)
        join(known->passages, std::move(each));
}

double account::total(const std::function<double(const planned&)>& of_plan) const {
    double sum = 0;
    for (const section& s : sections)
        for (const passage& p : s.passages)
            for (const passage::variant& each : p.variants)
                sum += static_cast<double>(each.runs) * of_plan(*each.what);
    return sum;
}

std::size_t account::launches() const {
    return static_cast<std::size_t>(
        total([](const planned& p) { return static_cast<double>(p.steps.launch_count()); }));
}

std::string counted(std::size_t count, std::string_view one, std::string_view several) {
    return fmt::format("{} {}{}", count, count == 1 || several.empty() ? one : several,
                       count != 1 && several.empty() ? "s" : "");
}

std::string to_string(std::span<const source_line> lines) {
    std::map<std::string_view, std::set<std::size_t>> files;
    for (const source_line& each : lines)
        if (each.line != 0)
            files[each.file].insert(each.line);
    std::vector<std::string> parts;
    parts.reserve(files.size() + 1);
    for (const auto& [file, numbers] : files)
        parts.push_back(fmt::format("{}{}{}", file,
                                    !file.empty()         ? ":"
                                    : numbers.size() == 1 ? "line "
                                                          : "lines ",
                                    fmt::join(numbers, ", ")));
    if (std::ranges::count(lines, 0U, &source_line::line) != 0)
        parts.emplace_back("an unknown line");
    return fmt::to_string(fmt::join(parts, "; "));
}

std::string summarize_program(const account& a) {
    return fmt::format("Program: {} in {}", counted(a.statements, "statement"),
                       counted(a.launches(), "launch", "launches"));
}

std::string summarize_section(const section& s) {
    return s.is_loop ? fmt::format("Loop: {} of {}", counted(s.steps, "step"), counted(s.period, "statement"))
                     : "In no loop";
}

std::string summarize_passage(const passage& p) {
    std::string text =
        p.steps > 1 ? fmt::format("{} steps in {}", p.steps, p.is_loop ? "a loop of the kernel" : "one pass")
                    : counted(p.statements, "statement") + (p.statements > 1 ? " as one" : "");
    if (p.runs() > 1)
        text += fmt::format(", run {} times", p.runs());
    if (p.variants.size() > 1)
        text += fmt::format(", under {} plans for different shapes or offsets", p.variants.size());
    return text;
}

std::string summarize_dropped(const passage::dropped_store& store) {
    return store.count >= store.out_of ? store.array + " is not stored"
                                       : fmt::format("{} is stored only {} of {} times", store.array,
                                                     store.out_of - store.count, store.out_of);
}

std::string summarize_cut(const passage& p) {
    return "ends here: " + p.cut;
}

// A file's name or an error's text may hold a line break, which would end the comment.
std::string comment(std::size_t indent, std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' '; }, ' ');
    return fmt::format("// {:{}}{}\n", "", indent, text);
}

std::string lines_of(const std::source_location& where) {
    return where.line() == 0 ? "" : to_string(std::array{line_at(where)});
}

std::string lines_of(const task& t, const recording& all) {
    std::vector<source_line> lines = lines_in(t, recorded_lines(all));
    std::erase_if(lines, [](const source_line& each) { return each.line == 0; });
    return to_string(lines);
}

std::string heading_of(const task& t, const recording& all) {
    return comment_on(passage_of(t, all, recorded_lines(all)), 0);
}

std::string heading_of(const std::source_location& where) {
    return comment_on({{line_at(where)}, 1, 1, false, {}, {}}, 0);
}

std::string account_of(const recording& all, const std::vector<bool>& outlives, sequencer& steps) {
    account whole;
    whole.add(all, outlives, false, steps, recorded_lines(all));
    std::string text = comment(0, summarize_program(whole));
    std::string plans;
    for (const section& s : whole.sections) {
        text += comment(0, summarize_section(s));
        for (const passage& p : s.passages) {
            text += comment_on(p, 2);
            plans += "\n" + comment(0, to_string(p.lines) + ": " + summarize_passage(p)) +
                     to_string(p.commonest().what->steps);
        }
    }
    if (!whole.unread.empty())
        text += comment(0, "Left out, since nothing reads the result");
    for (const auto& [line, count] : whole.unread)
        text += comment(2, to_string({&line, 1}) + (count > 1 ? fmt::format(", {} times", count) : ""));
    return text + plans;
}

} // namespace fusel::detail
