#include "ir/scalars.hpp"
#include "plan/summary.hpp"
#include "print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace fusel::detail::tool {
namespace {

/// A node that is used twice is written out once, as `%1 = ...`, and is `%1` elsewhere. One that lies too
/// deep goes on below the tree in the same way, which bounds both the width and the recursion.
class tree_printer {
public:
    tree_printer(const explanation& about, const palette& colours) : about_(about), colours_(colours) {
        for (const term& t : about.graph.nodes)
            for (const std::size_t i : shown_inputs(*t.get()))
                ++uses_[&t.get()->input(i)];
        for (const statement::output& o : about.graph.outputs)
            ++uses_[o.value.get()];
    }

    std::string run() {
        for (std::size_t i = 0; i < about_.output_names.size(); ++i) {
            text_ += "  " + about_.output_names[i] + " = ";
            mention(*about_.graph.outputs[i].value.get(), "  ", 0);
            while (!postponed_.empty()) {
                const node& n = *postponed_.back();
                postponed_.pop_back();
                text_ += fmt::format("  %{} = ", numbers_.at(&n));
                write_out(n, "  ", 0);
            }
        }
        return text_;
    }

private:
    static constexpr int deepest = 20;

    /// A user's op merges as it steps, so it is shown once.
    static std::vector<std::size_t> shown_inputs(const node& n) {
        std::vector<std::size_t> shown;
        for (std::size_t i = 0; i < n.inputs.size(); ++i)
            if (role_of_input(n, i) != "merge" ||
                &n.input(i) != &n.input(i - n.as<prim::accumulate>()->states))
                shown.push_back(i);
        return shown;
    }

    void mention(const node& n, const std::string& indent, int depth) {
        if (n.inputs.empty() || (uses_[&n] == 1 && depth < deepest))
            return write_out(n, indent, depth);
        const auto [entry, is_new] = numbers_.try_emplace(&n, numbers_.size() + 1);
        const bool here = is_new && depth < deepest;
        text_ += fmt::format("%{}{}", entry->second, here ? " = " : "\n");
        if (here)
            write_out(n, indent, depth);
        else if (is_new)
            postponed_.push_back(&n);
    }

    void write_out(const node& n, const std::string& indent, int depth) {
        text_ += fmt::format("{}  {}\n", about_.label_of(n), colours_.faint(type_and_shape(n.type, n.shape)));
        const std::vector<std::size_t> shown = shown_inputs(n);
        for (const std::size_t i : shown) {
            const bool is_last = i == shown.back();
            const std::string_view role = role_of_input(n, i);
            text_ += fmt::format("{}{}{}", colours_.faint(indent + (is_last ? "`- " : "|- ")), role,
                                 role.empty() ? "" : ": ");
            mention(n.input(i), indent + (is_last ? "   " : "|  "), depth + 1);
        }
    }

    const explanation& about_;
    const palette& colours_;
    std::unordered_map<const node*, int> uses_;
    std::unordered_map<const node*, std::size_t> numbers_;
    std::vector<const node*> postponed_;
    std::string text_;
};

std::string traffic_line(const std::vector<std::string>& names, const launch& l, std::string_view verb,
                         std::int64_t buffer_traffic::*direction) {
    std::vector<std::string> parts;
    for (const buffer_traffic& t : l.traffic)
        if (t.*direction != 0)
            parts.push_back(fmt::format("{} ({})", names[t.buffer], format_bytes(t.*direction)));
    const std::string total =
        parts.size() > 1 ? fmt::format("; {} in all", format_bytes(l.total(direction))) : "";
    return parts.empty() ? "" : fmt::format("    {} {}{}\n", verb, fmt::join(parts, ", "), total);
}

std::string plan_text(const plan& p, const std::vector<std::string>& names) {
    std::string text;
    for (std::size_t i = 0; i < p.intermediates.size(); ++i)
        text += fmt::format("  {}\n", summarize_intermediate(p, i));
    for (const launch& l : p.launches)
        text += fmt::format("  {}\n{}{}{}", summarize_launch(p, l),
                            traffic_line(names, l, "reads", &buffer_traffic::read),
                            traffic_line(names, l, "writes", &buffer_traffic::written),
                            l.microseconds == 0 ? "" : "    " + summarize_estimate(l) + "\n");
    for (const adoption& a : p.adoptions)
        text += fmt::format("  {} then takes over its temporary, with no copy\n", names[a.buffer]);
    return text;
}

std::string format_seconds(double seconds) {
    return seconds < 1e-3 ? fmt::format("{:.1f} µs", seconds * 1e6) : fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string run_text(const measurement& run, double bytes) {
    std::string text;
    for (const auto& [name, type, shape, elements] : run.results) {
        text += fmt::format("  {}  {} ", name, type_and_shape(type, shape));
        for (const scalar element : elements)
            text += " " + to_string(element);
        text += std::ssize(elements) < element_count(shape) ? " ...\n" : "\n";
    }
    const double rate = bytes / run.seconds;
    return text + fmt::format("  first run  {}, with planning and building\n"
                              "  each run   {}: {:.1f} GB/s, {:.0f}% of the {:.1f} GB/s of a large copy\n",
                              format_seconds(run.first_seconds), format_seconds(run.seconds), rate / 1e9,
                              100 * rate / run.copy_bytes_per_second, run.copy_bytes_per_second / 1e9);
}

std::string indented(std::string_view lines) {
    std::string text;
    for (const char c : lines)
        text += (text.empty() || text.back() == '\n' ? "  " : "") + std::string(1, c);
    return text;
}

std::string quoted_line(const rehearsed_program& about, const source_line& at, const palette& colours) {
    return fmt::format("  {} {}", colours.faint(fmt::format("{:3} |", at.line)), about.texts.at(at));
}

std::string passage_text(const rehearsed_program& about, const passage& p, const palette& colours) {
    std::string text = fmt::format("  {}\n", colours.heading(summarize_passage(p)));
    for (const source_line& at : p.lines) {
        text += quoted_line(about, at, colours);
        for (const passage::dropped_store& each : p.dropped)
            if (each.at == at)
                text += colours.faint(fmt::format("  ({})", summarize_dropped(each)));
        text += '\n';
    }
    const passage::variant& shown = p.commonest();
    const plan& steps = shown.what->steps;
    text += indented(plan_text(steps, with_intermediates(shown.buffer_names, steps)));
    if (std::ranges::all_of(steps.launches, [](const launch& l) { return l.staged != nullptr; }))
        text += "    short enough for the resident kernel\n";
    return p.cut.empty() ? text : fmt::format("{}    {}\n", text, summarize_cut(p));
}

} // namespace

std::string as_text(const program_report& r, const palette& colours) {
    const account& whole = r.about.whole;
    std::string text =
        fmt::format("{}, moving {}, estimated {}, for {}\n", colours.heading(summarize_program(whole)),
                    format_bytes(static_cast<std::int64_t>(std::min(r.about.bytes_moved(), 0x1p62))),
                    format_seconds(r.about.microseconds() / 1e6), r.planned_for);
    for (const section& s : whole.sections) {
        text += fmt::format("\n{}\n", colours.heading(summarize_section(s)));
        for (const passage& p : s.passages)
            text += passage_text(r.about, p, colours);
    }
    if (!whole.unread.empty())
        text += fmt::format("\n{}\n", colours.heading("Left out, since nothing reads the result"));
    for (const auto& [at, count] : whole.unread)
        text += quoted_line(r.about, at, colours) + (count > 1 ? fmt::format("  ({} times)\n", count) : "\n");
    if (r.run)
        text +=
            fmt::format("\n{}\n{}  of which   {} goes into evaluating the text\n", colours.heading("Run"),
                        run_text(*r.run, r.about.bytes_moved()), format_seconds(r.run->interpreting_seconds));
    return text;
}

std::string as_text(const report& r, const palette& colours) {
    const std::string tree = tree_printer(r.about, colours).run();
    const plan& p = r.about.steps;
    std::string text = fmt::format("{}\n{}\n{}, moving {}, for {}\n  {}\n{}", colours.heading("Tree"),
                                   tree.empty() ? "  no result has elements\n" : tree,
                                   colours.heading(summarize_launch_count(p)), format_bytes(bytes_moved(p)),
                                   r.planned_for, summarize_keys(p), plan_text(p, r.about.buffer_names));
    if (const std::string source = source_of(r.about.steps); !source.empty())
        text +=
            fmt::format("\n{}\n{}", colours.heading("Source"), source.substr(source.find_first_not_of('\n')));
    if (r.run)
        text += fmt::format("\n{}\n{}", colours.heading("Run"),
                            run_text(*r.run, static_cast<double>(bytes_moved(r.about.steps))));
    return text;
}

} // namespace fusel::detail::tool
