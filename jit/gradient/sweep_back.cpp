#include "gradient/checkpoints.hpp"
#include "gradient/owner_scope.hpp"
#include "gradient/pending_zeros.hpp"
#include "gradient/reach.hpp"
#include "gradient/sweeps.hpp"
#include "gradient/watcher.hpp"

namespace fusel::detail::calculus {
namespace {

region part_at(const held& array, const operand_form& form, const step_operand& at) {
    return {array->memory, form.type, form.place.shape, form.place.strides, at.offset};
}

window shifted(window place, std::int64_t offset) {
    place.offset += offset;
    return place;
}

/// Takes the cotangents from after one step to before it.
class step_back {
public:
    step_back(const trace& all, const step& s, const adjoint& back, std::span<held> residuals,
              variable_values& cotangents, pending_zeros& zeros)
        : all_(all), step_(s), forms_(s.does->forms), operands_(all.operands_of(s)), back_(back),
          residuals_(residuals), cotangents_(cotangents), zeros_(zeros) {}

    void run() {
        sweep_watcher::run_as({all_, step_, sweep_direction::back, cotangents_}, [&] {
            for (std::size_t i = 0; i < operands_.size(); ++i)
                if (forms_[i].is_written || back_.uses[i].gets_cotangent)
                    zeros_.write_before_use(operands_[i].variable,
                                            shifted(forms_[i].place, operands_[i].offset));
            if (const std::optional<attached_rule>& rule = step_.does->rule)
                follow(*rule);
            else if (const std::optional<blueprint>& code = back_.backward)
                follow(*code);
        });
    }

private:
    void follow(const attached_rule& rule) {
        const owner_scope beside(all_.variables[operands_[0].variable].owner);
        std::vector<term> arrays;
        std::vector<term> given;
        for (std::size_t i = 0; i < operands_.size(); ++i) {
            const bool is_result = i >= rule.arguments;
            arrays.emplace_back(*residuals_[is_result ? operands_.size() + i - rule.arguments : i]);
            if (const held& own = cotangents_[operands_[i].variable]; is_result)
                given.push_back(own != nullptr ? term(*own) : zeros(forms_[i].place.shape, forms_[i].type));
        }
        const std::vector<term> found = rule(given, arrays);
        for (std::size_t i = 0; i < operands_.size(); ++i) {
            held& sum = cotangents_[operands_[i].variable];
            if (i < rule.arguments && back_.uses[i].gets_cotangent)
                sum = std::make_shared<region>(evaluate(sum != nullptr ? plus(*sum, found[i]) : found[i]));
            else if (i >= rule.arguments && !back_.uses[i].gets_cotangent)
                sum.reset();
        }
    }

    void follow(const blueprint& code) {
        small_vector<blueprint::source, 16> sources;
        for (std::size_t i = 0; i < residuals_.size(); ++i)
            sources.push_back(i < operands_.size() ? blueprint::source{&residuals_[i], operands_[i].offset}
                                                   : source_of(i));
        small_vector<held> to_add(back_.outputs.size());
        small_vector<blueprint::target> targets;
        for (const std::size_t i : back_.outputs) {
            const variable_id id = operands_[i].variable;
            if (forms_[i].meets_another)
                targets.push_back({&to_add[targets.size()]});
            else
                targets.push_back(
                    {forms_[i].is_part ? &cotangents_.to_write(id) : &cotangents_[id], operands_[i].offset});
        }
        code.run({sources.data(), sources.size()}, {targets.data(), targets.size()}, all_.scalars_of(step_),
                 all_.variables[operands_[0].variable].owner);

        for (std::size_t i = 0; i < operands_.size(); ++i)
            if (forms_[i].is_written &&
                !(forms_[i].is_part ? operands_[i].was_active : back_.uses[i].gets_cotangent))
                zeros_.drop(operands_[i].variable);
            else if (back_.uses[i].is_cleared)
                zeros_.add(operands_[i].variable,
                           shifted(forms_[i].replaced.value_or(forms_[i].place), operands_[i].offset));
        for (std::size_t k = 0; k < to_add.size(); ++k)
            if (const std::size_t i = back_.outputs[k]; to_add[k] != nullptr) {
                zeros_.write_before_use(operands_[i].variable, shifted(forms_[i].place, operands_[i].offset));
                region sum = part_at(cotangents_.to_write(operands_[i].variable), forms_[i], operands_[i]);
                assign(sum, plus(sum, *to_add[k]), false);
            }
    }

    /// The cotangent of a part that meets another operand is taken out first, and added back last.
    blueprint::source source_of(std::size_t input) {
        const auto [is, i] = back_.extras[input - operands_.size()];
        if (is != adjoint::extra::kind::cotangent)
            return {&residuals_[input]};
        const step_operand& at = operands_[i];
        if (!forms_[i].meets_another)
            return {&cotangents_[at.variable], at.offset};
        residuals_[input] =
            std::make_shared<region>(evaluate(part_at(cotangents_[at.variable], forms_[i], at)));
        if (at.was_active) {
            region taken = part_at(cotangents_.to_write(at.variable), forms_[i], at);
            assign(taken, literal_of(0, taken.type), false);
        }
        return {&residuals_[input]};
    }

    const trace& all_;
    const step& step_;
    const std::vector<operand_form>& forms_;
    std::span<const step_operand> operands_;
    const adjoint& back_;
    std::span<held> residuals_;
    variable_values& cotangents_;
    pending_zeros& zeros_;
};

/// A stretch that runs again, and the values that it starts from.
struct checkpoint {
    passage again;
    std::vector<std::pair<variable_id, held>> values{};
};

} // namespace

swept sweep_back(const traced_call& f, std::vector<held> cotangents, bool wants_values) {
    const trace& all = f.on.recorded();
    const adjoint_list adjoints = find_adjoints(all, f.first_step, f.results);
    const std::vector<std::size_t> cuts = cut_into_stretches(all, adjoints);

    variable_set live = f.on.close();
    if (wants_values)
        live.insert(f.results.begin(), f.results.end());
    std::vector<passage> first_runs; // both from the last
    std::vector<checkpoint> checkpoints;
    for (std::size_t i = cuts.size() - 1; i-- > 0;) {
        const bool is_last = first_runs.empty();
        first_runs.emplace_back(all, cuts[i], cuts[i + 1], live,
                                purpose{is_last ? &adjoints : nullptr, false, f.on.first_unchecked()});
        if (is_last)
            continue;
        variable_set needed;
        checkpoint& added =
            checkpoints.emplace_back(checkpoint{{all, cuts[i], cuts[i + 1], needed, {&adjoints}}});
        for (const variable_id id : needed)
            added.values.emplace_back(id, nullptr);
        live.merge(needed);
    }

    variable_values values = variable_values::at_start(all);
    std::vector<held> residuals;
    for (std::size_t i = first_runs.size(); i-- > 0;) {
        if (i > 0)
            for (auto& [id, array] : checkpoints[i - 1].values)
                array = values[id];
        run(all, first_runs[i], values, residuals);
    }
    f.on.write_back(values);
    swept found;
    for (std::size_t i = 0; wants_values && i < f.results.size(); ++i)
        found.values.push_back(values[f.results[i]]);
    values.clear();

    variable_values sums(all);
    pending_zeros zeros(sums);
    for (std::size_t i = 0; i < f.results.size(); ++i)
        if (all.variables[f.results[i]].is_active)
            sums[f.results[i]] = std::move(cotangents[i]);
    for (std::size_t i = 0; i < first_runs.size(); ++i) {
        if (i > 0) {
            for (auto& [id, array] : checkpoints[i - 1].values)
                values[id] = std::move(array);
            run(all, checkpoints[i - 1].again, values, residuals);
        }
        for (std::size_t at = first_runs[i].end; at-- > first_runs[i].first;)
            if (const adjoint* const back = adjoints[at]) {
                step_back(all, all.steps[at], *back, std::span(residuals).last(residual_count(*back)), sums,
                          zeros)
                    .run();
                residuals.resize(residuals.size() - residual_count(*back));
            }
    }
    for (const variable_id id : f.arguments) {
        zeros.write_before_use(id, {element_count(all.variables[id].shape), 1});
        found.derivatives.push_back(sums.or_zeros(id));
    }
    return found;
}

} // namespace fusel::detail::calculus
