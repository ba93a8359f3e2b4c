#include "rehearsal.hpp"

#include "explanation.hpp"
#include "gradient.hpp"
#include "gradient/tracer.hpp"
#include "gradient/watcher.hpp"
#include "lexer.hpp"
#include "runtime/interceptor.hpp"
#include "runtime/storage.hpp"

#include <algorithm>

namespace fusel::detail::tool {
namespace {

/// In plain ASCII, with one space for any blanks and comments.
std::string on_one_line(std::string_view written) {
    std::string text;
    const char* end = written.data();
    for (const token& t : tokenize(written)) {
        text += t.where.data() != end ? " " : "";
        text += t.is == token::form::string ? fmt::format("{:?}", t.text) : t.text;
        end = t.where.data() + t.where.size();
    }
    return text;
}

/// The last interceptor, so it gets the statements of a program, or those that a gradient makes of them.
class on_paper final : public statement_sink, interceptor, calculus::sweep_watcher {
public:
    on_paper(std::string_view text, const sentence& last, const scope& inputs, rehearsed_program& made)
        : interceptor(&made.profile), text_(text), made_(made), plans_(made.profile), latest_(&last),
          at_(line_of(last)) {
        learn_names(inputs);
    }

    void take(const sentence& from, std::vector<output>& outputs, const scope& names) override {
        latest_ = &from;
        // A tracer keeps the statement for later. All that it sends on now is copies of inputs.
        const calculus::tracer* const tracer = calculus::tracer::current();
        at_ = tracer != nullptr ? derived_line(line_of(from), "copy", "before") : line_of(from);
        std::vector<assignment> statement = assignments_to(outputs);
        assign(statement);
        for (const output& each : outputs)
            give_name(each.target.memory, each.name);
        for (const labels& each : std::span(pending_).subspan(labelled_))
            for (const array_handle& array : each.arrays)
                learn_name(array.lock(), names);
        if (tracer != nullptr)
            note_new_steps(tracer->recorded(), names);
        label_new_statements();
    }

    void flush() override {
        label_new_statements();
        run(false);
    }

    void finish(const scope& left) {
        learn_names(left);
        flush();
    }

private:
    using array_handle = std::weak_ptr<storage>;

    struct labels {
        source_line at;
        std::vector<array_handle> arrays;
        std::vector<std::string> names{}; ///< as they were then; empty for an array that had none yet
    };

    void take(const signature& key, const bindings& bound) override {
        const std::string_view where = latest_->where;
        if (key.words.size() > most_nodes)
            refuse_too_large(decode(key), where);
        signature own = key;
        form& is = statements_.form_of(own, bound, [](const storage* memory) { return memory->shape; });
        if (statements_.form_count() > most_distinct_statements)
            throw mistake(
                where,
                fmt::format("more than the limit of {} statements differ in their operations or shapes",
                            most_distinct_statements));
        std::vector<array_id> ids;
        labels added{at_, {}};
        for (storage* memory : bound.buffers) {
            ids.push_back(id_of(*memory));
            added.arrays.push_back(memory->weak_from_this());
        }
        statements_.add(is, own, bound, ids, {});
        pending_.push_back(std::move(added));
    }

    term released(const term&, std::string_view reader) override {
        throw needs_data({}, fmt::format("{} needs the elements", reader));
    }
    void note_read(dtype, const void*) override {}

    /// A sweep runs on arrays of its own. They take the names that the text gave to the step's operands.
    void watch(const calculus::swept_step& s, const std::function<void()>& make_statements) override {
        const auto number = static_cast<std::size_t>(&s.is - s.all.steps.data());
        if (number >= step_lines_.size()) // it stores the value
            note_new_steps(s.all, {});
        const bool is_back = s.direction == calculus::sweep_direction::back;
        const auto name_operands = [&] {
            std::size_t operand = s.is.first_operand;
            for (const calculus::step_operand& each : s.all.operands_of(s.is))
                if (const std::string& name = operand_names_[operand++];
                    s.arrays[each.variable] != nullptr && !name.empty())
                    give_name(s.arrays[each.variable]->memory, is_back ? gradient_name(name) : name);
        };
        name_operands();
        const source_line outside =
            std::exchange(at_, is_back ? adjoint_line(step_lines_[number]) : step_lines_[number]);
        make_statements();
        at_ = outside;
        name_operands();
        label_new_statements();
    }

    /// The gradient's own statements, such as that of its seed, then count as the adjoint of the latest
    /// sentence.
    void note_new_steps(const calculus::trace& all, const scope& names) {
        step_lines_.resize(all.steps.size(), line_of(*latest_));
        for (const calculus::step_operand& each : std::span(all.operands).subspan(operand_names_.size())) {
            const array_handle& array = all.variables[each.variable].array;
            learn_name(array.lock(), names);
            operand_names_.push_back(name_now(array));
        }
        at_ = adjoint_line(line_of(*latest_));
    }

    void give_name(const std::shared_ptr<storage>& memory, const std::string& name) {
        if (memory != nullptr && !name.empty())
            names_[memory] = name;
    }

    void learn_name(const std::shared_ptr<storage>& memory, const scope& names) {
        give_name(memory, name_of_storage(memory.get(), names));
    }

    void learn_names(const scope& names) {
        for (const auto& [name, value] : names)
            if (const region* array = value.as<region>())
                learn_name(array->memory, names);
    }

    [[nodiscard]] std::string name_now(const array_handle& array) const {
        const auto found = names_.find(array);
        return found != names_.end() ? found->second : "";
    }

    /// A result has its name only once its statement has been made.
    void label_new_statements() {
        for (; labelled_ < pending_.size(); ++labelled_)
            for (const array_handle& array : pending_[labelled_].arrays)
                pending_[labelled_].names.push_back(name_now(array));
        if (statements_.size() >= most_pending)
            run(true);
    }

    [[nodiscard]] std::string name_in(const labels& statement, std::size_t buffer) const {
        const std::string name =
            !statement.names[buffer].empty() ? statement.names[buffer] : name_now(statement.arrays[buffer]);
        return !name.empty() ? name : step_lines_.empty() ? "a table" : "unnamed";
    }

    array_id id_of(storage& memory) {
        const auto [entry, is_new] = ids_.try_emplace(&memory, static_cast<array_id>(held_.size()));
        if (is_new || held_[entry->second].expired()) { // a new array may have the address of a dead one
            entry->second = static_cast<array_id>(held_.size());
            held_.push_back(memory.weak_from_this());
        }
        return entry->second;
    }

    source_line line_of(const sentence& s) {
        const auto [entry, is_new] = lines_.try_emplace(&s);
        if (is_new) {
            const std::string_view before = text_.substr(0, s.where.data() - text_.data());
            entry->second = {{},
                             1 + static_cast<std::size_t>(std::ranges::count(before, '\n')),
                             before.size() - before.rfind('\n')};
            made_.texts[entry->second] = on_one_line(s.where);
        }
        return entry->second;
    }

    /// For a statement that the gradient makes of the one on `of`. Its kind stands in the place of a file.
    source_line derived_line(const source_line& of, std::string_view kind, std::string_view preposition) {
        const source_line at{kind, of.line, of.column};
        if (!made_.texts.contains(at))
            made_.texts[at] = fmt::format("{} {} {}", kind, preposition, made_.texts.at(of));
        return at;
    }
    source_line adjoint_line(const source_line& of) { return derived_line(of, "adjoint", "of"); }

    void run(bool is_cut_short) {
        std::vector<bool> outlives;
        outlives.reserve(held_.size());
        for (const std::weak_ptr<storage>& each : held_)
            outlives.push_back(!each.expired());
        const std::size_t done = made_.whole.add(
            statements_, outlives, is_cut_short, sequencer_,
            {[&](std::size_t number) { return pending_[number].at; },
             [&](std::size_t number, std::size_t buffer) { return name_in(pending_[number], buffer); }});
        statements_.forget_first(done);
        pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(done));
        labelled_ -= done;
        std::erase_if(names_, [](const auto& entry) { return entry.first.expired(); });
        if (pending_.empty()) {
            ids_.clear();
            held_.clear();
        }
    }

    std::string_view text_;
    rehearsed_program& made_;
    plan_cache plans_;
    recording statements_{plans_};
    sequencer sequencer_{plans_};
    std::vector<labels> pending_; ///< of `statements_`
    std::size_t labelled_ = 0;    ///< how many of those have their names
    std::map<const sentence*, source_line> lines_;
    std::map<const storage*, array_id> ids_;
    std::vector<std::weak_ptr<storage>> held_;
    std::map<array_handle, std::string, std::owner_less<>> names_; ///< the latest of each
    const sentence* latest_;
    source_line at_; ///< of the statements that come now
    /// For each step of a gradient's trace, and for each of their operands.
    std::vector<source_line> step_lines_;
    std::vector<std::string> operand_names_;
};

} // namespace

double rehearsed_program::bytes_moved() const {
    return whole.total([](const planned& p) { return static_cast<double>(tool::bytes_moved(p.steps)); });
}

double rehearsed_program::microseconds() const {
    return whole.total([&](const planned& p) { return time_in_series(p, profile); });
}

rehearsed_program rehearse(std::string_view text, const sentence& last, const procedure& program,
                           scope inputs, const device_profile& profile) {
    rehearsed_program made{profile};
    {
        on_paper sink(text, last, inputs, made);
        sink.finish(program(std::move(inputs), sink));
    }
    return made;
}

} // namespace fusel::detail::tool
