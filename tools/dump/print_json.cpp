#include "ir/scalars.hpp"
#include "json.hpp"
#include "plan/summary.hpp"
#include "print.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace fusel::detail::tool {
namespace {

using json_values = std::vector<std::string>;

std::string graph_json(const explanation& about) {
    std::unordered_map<const node*, std::size_t> numbers;
    json_values nodes;
    for (const term& t : about.graph.nodes) {
        std::vector<std::size_t> inputs;
        for (const term& input : t.get()->inputs)
            inputs.push_back(numbers.at(input.get()));
        numbers[t.get()] = nodes.size();
        nodes.push_back(json::record({{"label", json::string(about.label_of(*t.get()))},
                                      {"type", json::string(name_of(t.type()))},
                                      {"shape", json::list(t.shape())},
                                      {"inputs", json::list(inputs)}}));
    }
    json_values outputs;
    for (std::size_t i = 0; i < about.output_names.size(); ++i)
        outputs.push_back(
            json::record({{"name", json::string(about.output_names[i])},
                          {"node", fmt::to_string(numbers.at(about.graph.outputs[i].value.get()))}}));
    return json::record({{"nodes", json::list(nodes)}, {"outputs", json::list(outputs)}});
}

std::string launches_json(const plan& p, const std::vector<std::string>& names) {
    json_values launches;
    for (const launch& l : p.launches) {
        json_values buffers;
        for (const buffer_traffic& t : l.traffic)
            buffers.push_back(json::record({{"name", json::string(names[t.buffer])},
                                            {"bytes_read", fmt::to_string(t.read)},
                                            {"bytes_written", fmt::to_string(t.written)}}));
        launches.push_back(json::record({{"kernel", json::string(kernel_name(p, l))},
                                         {"schedule", json::string(l.summary)},
                                         {"is_tail", l.is_tail ? "true" : "false"},
                                         {"groups", fmt::to_string(l.groups)},
                                         {"group_size", fmt::to_string(l.group_size)},
                                         {"bytes_read", fmt::to_string(l.bytes_read())},
                                         {"bytes_written", fmt::to_string(l.bytes_written())},
                                         {"buffers", json::list(buffers)}}));
    }
    return json::list(launches);
}

std::string temporaries_json(const plan& p) {
    json_values all;
    for (const intermediate& held : p.intermediates)
        all.push_back(json::record({{"name", json::string(intermediate_name(all.size()))},
                                    {"type", json::string(name_of(held.type))},
                                    {"shape", json::list(held.shape)},
                                    {"bytes", fmt::to_string(held.bytes())},
                                    {"allocation", fmt::to_string(held.temporary)},
                                    {"reason", json::string(held.why)}}));
    return json::list(all);
}

std::string run_json(const measurement& run, double bytes) {
    json_values results;
    for (const measurement::result& result : run.results) {
        json_values elements;
        for (const scalar element : result.first_elements) // JSON has no number for NaN or infinity
            elements.push_back(std::isfinite(to_double(element)) ? to_string(element)
                                                                 : json::string(to_string(element)));
        results.push_back(json::record({{"name", json::string(result.name)},
                                        {"type", json::string(name_of(result.type))},
                                        {"shape", json::list(result.shape)},
                                        {"first_elements", json::list(elements)}}));
    }
    return json::record({{"results", json::list(results)},
                         {"first_seconds", fmt::to_string(run.first_seconds)},
                         {"seconds", fmt::to_string(run.seconds)},
                         {"interpreting_seconds", fmt::to_string(run.interpreting_seconds)},
                         {"bytes_per_second", fmt::to_string(bytes / run.seconds)},
                         {"copy_bytes_per_second", fmt::to_string(run.copy_bytes_per_second)}});
}

std::string variant_json(const passage::variant& v) {
    const plan& p = v.what->steps;
    return json::record({{"runs", fmt::to_string(v.runs)},
                         {"plan_key", json::string(plan_key(p))},
                         {"program_key", json::string(program_key(p))},
                         {"bytes_moved", fmt::to_string(bytes_moved(p))},
                         {"temporaries", temporaries_json(p)},
                         {"launches", launches_json(p, with_intermediates(v.buffer_names, p))},
                         {"source", json::string(source_of(p))}});
}

std::string statement_json(const rehearsed_program& about, const source_line& at) {
    return json::record({{"line", fmt::to_string(at.line)},
                         {"column", fmt::to_string(at.column)},
                         {"text", json::string(about.texts.at(at))}});
}

std::string passage_json(const rehearsed_program& about, const passage& p) {
    json_values statements;
    for (const source_line& at : p.lines)
        statements.push_back(statement_json(about, at));
    json_values dropped;
    for (const passage::dropped_store& each : p.dropped)
        dropped.push_back(json::record({{"array", json::string(each.array)},
                                        {"statement", statement_json(about, each.at)},
                                        {"count", fmt::to_string(each.count)}}));
    json_values plans;
    std::ranges::transform(p.variants, std::back_inserter(plans), variant_json);
    return json::record({{"statements", json::list(statements)},
                         {"steps", fmt::to_string(p.steps)},
                         {"runs", fmt::to_string(p.runs())},
                         {"not_stored", json::list(dropped)},
                         {"cut", p.cut.empty() ? "null" : json::string(p.cut)},
                         {"plans", json::list(plans)}});
}

} // namespace

std::string as_json(const program_report& r) {
    const account& whole = r.about.whole;
    json_values sections;
    for (const section& s : whole.sections) {
        json_values passages;
        for (const passage& p : s.passages)
            passages.push_back(passage_json(r.about, p));
        const std::string loop =
            json::record({{"steps", fmt::to_string(s.steps)}, {"period", fmt::to_string(s.period)}});
        sections.push_back(
            json::record({{"loop", s.is_loop ? loop : "null"}, {"passages", json::list(passages)}}));
    }
    json_values unread;
    for (const auto& [at, count] : whole.unread)
        unread.push_back(
            json::record({{"statement", statement_json(r.about, at)}, {"count", fmt::to_string(count)}}));
    return json::record({{"planned_for", json::string(r.planned_for)},
                         {"statement_count", fmt::to_string(whole.statements)},
                         {"launch_count", fmt::to_string(whole.launches())},
                         {"bytes_moved", fmt::format("{:.0f}", r.about.bytes_moved())},
                         {"estimated_seconds", fmt::to_string(r.about.microseconds() / 1e6)},
                         {"sections", json::list(sections)},
                         {"left_out", json::list(unread)},
                         {"run", r.run ? run_json(*r.run, r.about.bytes_moved()) : "null"}}) +
           "\n";
}

std::string as_json(const report& r) {
    const plan& p = r.about.steps;
    return json::record({{"planned_for", json::string(r.planned_for)},
                         {"plan_key", json::string(plan_key(p))},
                         {"program_key", json::string(program_key(p))},
                         {"bytes_moved", fmt::to_string(bytes_moved(p))},
                         {"graph", graph_json(r.about)},
                         {"temporaries", temporaries_json(p)},
                         {"launches", launches_json(p, r.about.buffer_names)},
                         {"source", json::string(source_of(p))},
                         {"run", r.run ? run_json(*r.run, static_cast<double>(bytes_moved(p))) : "null"}}) +
           "\n";
}

} // namespace fusel::detail::tool
