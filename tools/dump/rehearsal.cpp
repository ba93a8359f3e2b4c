#include "rehearsal.hpp"

#include "explanation.hpp"
#include "lexer.hpp"
#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <algorithm>
#include <deque>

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

class on_paper : public statement_sink {
public:
    on_paper(std::string_view text, rehearsed_program& made)
        : text_(text), made_(made), plans_(made.profile) {}

    void take(const sentence& from, std::vector<output>& outputs, const scope& names) override {
        std::vector<assignment> statement = assignments_to(outputs);
        std::vector<const storage*> buffers;
        detail::rehearse(statement, [&](signature& key, const bindings& bound) {
            record(from, key, bound);
            buffers.assign(bound.buffers.begin(), bound.buffers.end());
        });
        if (buffers.empty())
            return;
        labels& added = pending_.emplace_back(labels{line_of(from), {}});
        for (const storage* memory : buffers) {
            std::string name = name_of_storage(memory, names);
            for (const output& each : outputs)
                if (name.empty() && each.target.memory.get() == memory)
                    name = each.name;
            added.names.push_back(name.empty() ? "a table" : name);
        }
        if (statements_.size() >= most_pending)
            run(true);
    }

    void flush() override { run(false); }

private:
    struct labels {
        source_line at;
        std::vector<std::string> names;
    };

    void record(const sentence& from, signature& key, const bindings& bound) {
        if (key.words.size() > most_nodes)
            refuse_too_large(decode(key), from.where);
        form& is = statements_.form_of(key, bound, [](const storage* memory) { return memory->shape; });
        if (statements_.form_count() > most_distinct_statements)
            throw mistake(
                from.where,
                fmt::format("more than the limit of {} statements differ in their operations or shapes",
                            most_distinct_statements));
        std::vector<array_id> ids;
        for (storage* memory : bound.buffers)
            ids.push_back(id_of(*memory));
        statements_.add(is, key, bound, ids, {});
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

    void run(bool is_cut_short) {
        std::vector<bool> outlives;
        outlives.reserve(held_.size());
        for (const std::weak_ptr<storage>& each : held_)
            outlives.push_back(!each.expired());
        const std::size_t done = made_.whole.add(
            statements_, outlives, is_cut_short, sequencer_,
            {[&](std::size_t number) { return pending_[number].at; },
             [&](std::size_t number, std::size_t buffer) { return pending_[number].names[buffer]; }});
        statements_.forget_first(done);
        pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(done));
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
    std::deque<labels> pending_; ///< of `statements_`
    std::map<const sentence*, source_line> lines_;
    std::map<const storage*, array_id> ids_;
    std::vector<std::weak_ptr<storage>> held_;
};

} // namespace

double rehearsed_program::bytes_moved() const {
    return whole.total([](const planned& p) { return static_cast<double>(tool::bytes_moved(p.steps)); });
}

double rehearsed_program::microseconds() const {
    return whole.total([&](const planned& p) { return time_in_series(p, profile); });
}

rehearsed_program rehearse(std::string_view text, const std::vector<sentence>& program, scope inputs,
                           array_source& arrays, const device_profile& profile) {
    rehearsed_program made{profile};
    on_paper sink(text, made);
    const scope left = interpret(program, std::move(inputs), arrays, sink);
    sink.flush();
    return made;
}

} // namespace fusel::detail::tool
