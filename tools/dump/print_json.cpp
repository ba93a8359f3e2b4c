#include "ir/scalars.hpp"
#include "json.hpp"
#include "plan/summary.hpp"
#include "print.hpp"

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

std::string launches_json(const explanation& about) {
    json_values launches;
    for (const launch& l : about.steps.launches) {
        json_values buffers;
        for (const buffer_traffic& t : l.traffic)
            buffers.push_back(json::record({{"name", json::string(about.buffer_names[t.buffer])},
                                            {"bytes_read", fmt::to_string(t.read)},
                                            {"bytes_written", fmt::to_string(t.written)}}));
        launches.push_back(json::record({{"kernel", json::string(kernel_name(about.steps, l))},
                                         {"schedule", json::string(l.summary)},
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

std::string run_json(const measurement& run, std::int64_t bytes) {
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
                         {"bytes_per_second", fmt::to_string(static_cast<double>(bytes) / run.seconds)},
                         {"copy_bytes_per_second", fmt::to_string(run.copy_bytes_per_second)}});
}

} // namespace

std::string as_json(const report& r) {
    const plan& p = r.about.steps;
    return json::record({{"planned_for", json::string(r.planned_for)},
                         {"plan_key", json::string(plan_key(p))},
                         {"program_key", json::string(program_key(p))},
                         {"bytes_moved", fmt::to_string(r.about.bytes_moved())},
                         {"graph", graph_json(r.about)},
                         {"temporaries", temporaries_json(p)},
                         {"launches", launches_json(r.about)},
                         {"source", json::string(source_of(p))},
                         {"run", r.run ? run_json(*r.run, r.about.bytes_moved()) : "null"}}) +
           "\n";
}

} // namespace fusel::detail::tool
