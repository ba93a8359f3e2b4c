// Writes down the statements of a function in place of running them. Only a read by the host makes it catch
// up. So the whole program is known before any of it runs, and the user's arrays are written once, at the
// end.
#pragma once

#include "gradient/operands.hpp"
#include "gradient/read_items.hpp"
#include "gradient/replay.hpp"
#include "runtime/interceptor.hpp"

#include <unordered_map>

namespace fusel::detail::calculus {

class tracer final : public interceptor {
public:
    tracer() = default;
    tracer(const tracer&) = delete;
    tracer& operator=(const tracer&) = delete;
    /// The arrays that it has not written back are lost.
    ~tracer() override;

    /// Null unless a tracer takes this thread's statements.
    static tracer* current();

    void take(const signature& key, const bindings& bound) override;
    term released(const term& value, std::string_view reader) override;
    void note_read(dtype type, const void* elements) override;

    /// `arrays` are real: the arguments of the rule, and then the results that it is for.
    void attach(const attached_rule& rule, std::span<const region> arrays);

    /// One, or two for a complex array.
    small_vector<variable_id, 2> variables_of(const region& whole);
    void activate(variable_id id) { trace_.variables[id].is_active = true; }
    [[nodiscard]] bool is_active(const node& load) const;

    [[nodiscard]] const trace& recorded() const { return trace_; }
    /// The steps before this one have reported their bad indices.
    [[nodiscard]] std::size_t first_unchecked() const { return caught_up_; }

    // These are for a pause, once the function has returned.

    /// The variables whose arrays the function has written, and that have outlived it.
    variable_set close();
    void write_back(variable_values& values);
    /// An array that the function only reads is not copied, so it must last until the sweep has ended.
    void refuse_changed_inputs() const;
    /// Does only what the function itself would have done.
    void run_as_recorded();

private:
    struct known_array {
        std::weak_ptr<storage> memory;
        variable_id first;
        bool is_complex;
        bool is_written;
        std::uint64_t version; ///< when it was met
    };

    known_array& meet(storage& memory, dtype type, bool is_overwritten);
    variable_id add_input(region elements);
    variable_slice slice_at(const signature& key, const bindings& bound, const access_site& site);
    void withhold(storage& memory);
    void add_step(call_of_routine call, const routine::activity& after,
                  std::span<const std::uint64_t> scalars);
    [[nodiscard]] operand_flags active_among(std::span<const step_operand> operands) const;
    void catch_up();

    trace trace_;
    std::unordered_map<const storage*, known_array> arrays_;
    std::vector<known_array> withheld_;

    std::size_t caught_up_ = 0;
    variable_values ahead_{trace_};
    variable_set held_ahead_;
    std::size_t looked_at_ = 0; ///< the step at which those were last looked through

    bool released_item_ = false;
    read_items items_;
};

/// Gives the statement to the current tracer with each active loop node as a statement for each of its steps.
void unroll_loops(const signature& key, const bindings& bound, tracer& into);

} // namespace fusel::detail::calculus
