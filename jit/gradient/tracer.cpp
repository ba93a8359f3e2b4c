#include "gradient/tracer.hpp"

#include "ir/parts.hpp"
#include "ir/scalars.hpp"
#include "runtime/lines.hpp"
#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <fusel/snippet.hpp>

#include <algorithm>

namespace fusel::detail {
namespace {

/// A function's result is not in a statement of the user's, so an error there names this.
constinit thread_local std::source_location last_snippet_call{};

} // namespace

void note_snippet_call(const std::source_location& where) {
    last_snippet_call = where;
}

bool is_differentiating() {
    return calculus::tracer::current() != nullptr;
}

} // namespace fusel::detail

namespace fusel::detail::calculus {
namespace {

region whole_of(std::shared_ptr<storage> memory, dtype type, const dims& shape) {
    return {std::move(memory), type, shape, row_major_strides(shape)};
}

dtype complex_of(dtype type) {
    return type == dtype::f32 ? dtype::c64 : dtype::c128;
}

/// Whether the statement gives all of a buffer new elements without reading it.
bool overwrites(const signature& key, const bindings& bound, std::int64_t buffer) {
    std::int64_t bytes = 0;
    for (const access_site& site : bound.sites)
        if (key.layout_at(site).buffer == buffer) {
            if (!site.writes)
                return false;
            bytes += element_count(site.elements->shape) * size_of(site.elements->type);
        }
    return bytes == bound.buffers[buffer]->bytes;
}

} // namespace

tracer::~tracer() {
    for (const known_array& each : withheld_)
        if (const std::shared_ptr<storage> memory = each.memory.lock()) {
            memory->withheld_by = std::thread::id();
            memory->is_lost = true;
        }
}

tracer* tracer::current() {
    return dynamic_cast<tracer*>(interceptor::current());
}

tracer::known_array& tracer::meet(storage& memory, dtype type, bool is_overwritten) {
    known_array& known = arrays_[&memory];
    if (!known.memory.expired())
        return known;
    if (!is_overwritten || memory.is_withheld_from_this_thread())
        refuse_lost(memory);
    const dims shape = memory.shape.value_or(dims());
    known = {memory.weak_from_this(), static_cast<variable_id>(trace_.variables.size()),
             memory.bytes != element_count(shape) * size_of(type), false, memory.version.load()};
    const region whole =
        whole_of(memory.shared_from_this(), known.is_complex ? complex_of(type) : type, shape);
    for (int which = 0; which < (known.is_complex ? 2 : 1); ++which) {
        variable& added = trace_.variables.emplace_back(variable{type, shape, memory.owner, known.memory});
        if (is_overwritten)
            continue;
        const pause outside;
        added.initial =
            std::make_shared<region>(known.is_complex ? evaluate(part_of(whole, part(which))) : whole);
        added.versions = 1;
    }
    return known;
}

variable_id tracer::add_input(region elements) {
    const std::shared_ptr<engine> owner = elements.memory != nullptr ? elements.memory->owner : nullptr;
    trace_.variables.push_back(
        {elements.type, elements.shape, owner, {}, std::make_shared<region>(std::move(elements)), 1});
    return static_cast<variable_id>(trace_.variables.size() - 1);
}

variable_slice tracer::slice_at(const signature& key, const bindings& bound, const access_site& site) {
    const destination at = key.layout_at(site);
    const dtype type = site.elements->type;
    window place{site.elements->shape, at.strides, at.offset};
    if (element_count(place.shape) == 0)
        return {std::nullopt, place};
    storage& memory = *bound.buffers[at.buffer];
    if (memory.is_known_to_caller()) { // who may change it before the step is run
        const dims distinct = without_repeats(place).shape;
        const pause outside;
        region copy =
            evaluate(region{memory.shared_from_this(), type, distinct, place.strides, place.offset});
        const region spread = remap(copy, broadcasting(distinct, place.shape, "grad"));
        return {add_input(std::move(copy)), {spread.shape, spread.strides}};
    }
    const auto found = arrays_.find(&memory);
    const known_array& known = found != arrays_.end() && !found->second.memory.expired()
                                   ? found->second
                                   : meet(memory, type, overwrites(key, bound, at.buffer));
    if (!known.is_complex)
        return {known.first, place};
    for (std::int64_t& stride : place.strides)
        stride /= 2;
    place.offset /= 2;
    return {known.first + static_cast<variable_id>(at.offset % 2), place};
}

void tracer::withhold(storage& memory) {
    memory.withheld_by.store(std::this_thread::get_id(), std::memory_order_relaxed);
    known_array& known = arrays_.at(&memory);
    if (std::exchange(known.is_written, true))
        return;
    withheld_.push_back(known);
    // The user's array gets its last values before the sweep back needs its first.
    if (const held& initial = trace_.variables[known.first].initial;
        initial != nullptr && !known.is_complex) {
        const pause outside;
        *initial = evaluate(*initial);
    }
}

void tracer::take(const signature& key, const bindings& bound) {
    items_.refuse_among({bound.scalars.data(), bound.scalars.size()}, trace_.scalars);
    small_vector<variable_slice, 8> slices;
    for (const access_site& site : bound.sites)
        slices.push_back(slice_at(key, bound, site));
    call_of_routine call = as_call(key, {bound.sites.data(), bound.sites.size()},
                                   {slices.data(), slices.size()}, trace_.variables);
    const routine::activity& after =
        call.does->activity_for(active_among({call.operands.data(), call.operands.size()}));
    if (after.has_active_loop)
        return unroll_loops(key, bound, *this);
    for (const access_site& site : bound.sites)
        if (site.writes)
            withhold(*bound.buffers[key.layout_at(site).buffer]);
    add_step(std::move(call), after, {bound.scalars.data(), bound.scalars.size()});
}

void tracer::attach(const attached_rule& rule, std::span<const region> arrays) {
    call_of_routine call;
    std::vector<operand_form> forms;
    for (const region& each : arrays) {
        call.operands.push_back({0, variables_of(each)[0]});
        forms.push_back({each.type, {each.shape, each.strides}});
    }
    const bool captures =
        std::any_of(call.operands.begin() + static_cast<std::ptrdiff_t>(rule.arguments), call.operands.end(),
                    [&](const step_operand& result) { return trace_.variables[result.variable].is_active; });
    // The derivative by what was captured reads the arguments, and a second one could not follow it there.
    if (const pause outside; captures && current() != nullptr)
        fail<error>("with_gradient: for a second derivative, the function must not capture an array that is "
                    "being differentiated{}; pass it as an argument",
                    in_statement_at());
    call.does = routine::of(rule, std::move(forms));
    const routine::activity& after =
        call.does->activity_for(active_among({call.operands.data(), call.operands.size()}));
    add_step(std::move(call), after, {});
}

operand_flags tracer::active_among(std::span<const step_operand> operands) const {
    operand_flags flags;
    for (const step_operand& each : operands)
        flags += trace_.variables[each.variable].is_active ? operand_is::active : '\0';
    return flags;
}

void tracer::add_step(call_of_routine call, const routine::activity& after,
                      std::span<const std::uint64_t> scalars) {
    for (step_operand& each : call.operands)
        each.was_active = trace_.variables[each.variable].is_active;
    for (std::size_t i = 0; i < call.operands.size(); ++i)
        if (const operand_form& form = call.does->forms[i]; form.is_written) {
            variable& target = trace_.variables[call.operands[i].variable];
            target.is_active = after.of_results[i] || (form.is_part && target.is_active);
            ++target.versions;
        }
    const bool names_snippet = call.does->has_snippet && current_line().line() == 0;
    trace_.steps.push_back({std::move(call.does), trace_.operands.size(), trace_.scalars.size(),
                            names_snippet ? last_snippet_call : current_line()});
    trace_.operands.insert(trace_.operands.end(), call.operands.begin(), call.operands.end());
    trace_.scalars.insert(trace_.scalars.end(), scalars.begin(), scalars.end());
}

small_vector<variable_id, 2> tracer::variables_of(const region& whole) {
    small_vector<variable_id, 2> ids;
    for (variable_id which = 0; which < (is_complex(whole.type) ? 2U : 1U); ++which)
        ids.push_back(whole.memory != nullptr
                          ? meet(*whole.memory, real_type(whole.type), false).first + which
                          : add_input(unallocated(real_type(whole.type), whole.shape)));
    return ids;
}

bool tracer::is_active(const node& load) const {
    const auto found = arrays_.find(load.memory.get());
    if (found == arrays_.end() || found->second.memory.expired())
        return false;
    const known_array& known = found->second;
    return trace_.variables[known.first + (known.is_complex ? load.as<prim::load>()->offset % 2 : 0)]
        .is_active;
}

term tracer::released(const term& value, std::string_view reader) {
    released_item_ = false;
    signature unused;
    bindings bound;
    encode({&value, 1}, unused, bound);
    if (std::ranges::none_of(bound.buffers, [&](const storage* memory) {
            const auto found = arrays_.find(memory);
            return found != arrays_.end() && !found->second.memory.expired() && found->second.is_written;
        }))
        return value;
    const region result = evaluate(value);
    const small_vector<variable_id, 2> ids = variables_of(result);
    const bool is_active =
        std::ranges::any_of(ids, [&](variable_id id) { return trace_.variables[id].is_active; });
    if (is_active && reader != "item" && reader != "to_string")
        fail<error>(
            "{}: the elements depend on an argument of a function that is being differentiated{}, and no "
            "derivative can follow them to the host; read stop_gradient of them, or give the step a rule "
            "with with_gradient",
            reader, in_statement_at());
    catch_up();
    released_item_ = is_active && reader == "item";
    return ids.size() == 1 ? term(*ahead_[ids[0]]) : make_pair_of(*ahead_[ids[0]], *ahead_[ids[1]]);
}

void tracer::note_read(dtype type, const void* elements) {
    if (released_item_)
        items_.add(read_element(type, elements), trace_.scalars.size());
}

void tracer::catch_up() {
    const pause outside;
    ahead_.start_new();
    variable_set live;
    for (const step_operand& each : std::span(trace_.operands).subspan(trace_.operands_before(caught_up_)))
        if (!trace_.variables[each.variable].array.expired())
            live.insert(each.variable);
    held_ahead_.insert(live.begin(), live.end());
    const passage stretch(trace_, caught_up_, trace_.steps.size(), live, {.first_unchecked = caught_up_});
    std::vector<held> no_residuals;
    run(trace_, stretch, ahead_, no_residuals);
    caught_up_ = stretch.end;

    // The arrays that have gone since their last use. Among many, they are looked for less often.
    constexpr std::size_t looks_for_each_step = 32;
    if (held_ahead_.size() > looks_for_each_step * (caught_up_ - looked_at_))
        return;
    looked_at_ = caught_up_;
    std::erase_if(held_ahead_, [&](variable_id id) {
        const bool is_gone = trace_.variables[id].array.expired();
        if (is_gone)
            ahead_[id].reset();
        return is_gone;
    });
}

void tracer::refuse_changed_inputs() const {
    for (const auto& [address, known] : arrays_)
        if (const std::shared_ptr<storage> memory = known.memory.lock();
            memory != nullptr && !known.is_written && memory->version != known.version)
            fail<stale_error>("an array (of shape {}) that a function reads was written by a rule or by "
                              "another thread, before the function's derivative was complete",
                              trace_.variables[known.first].shape);
}

variable_set tracer::close() {
    ahead_.clear();
    std::erase_if(withheld_, [](const known_array& each) {
        const std::shared_ptr<storage> memory = each.memory.lock();
        return memory == nullptr || memory.use_count() == 1 + memory->recorders;
    });
    variable_set outliving;
    for (const known_array& each : withheld_)
        outliving.insert({each.first, each.first + (each.is_complex ? 1 : 0)});
    return outliving;
}

void tracer::write_back(variable_values& values) {
    for (; !withheld_.empty(); withheld_.pop_back()) {
        const known_array& each = withheld_.back();
        const std::shared_ptr<storage> memory = each.memory.lock();
        if (memory == nullptr)
            continue;
        const term first = *values[each.first];
        const term last = each.is_complex ? make_pair_of(first, *values[each.first + 1]) : first;
        region whole = whole_of(memory, last.type(), last.shape());
        // To the user's expressions and views, this write has happened already.
        const std::uint64_t version = memory->version;
        const std::uint64_t stamp = memory->stamp;
        const bool left_behind = std::exchange(memory->left_behind, false);
        memory->withheld_by = std::thread::id();
        assign(whole, last, false);
        memory->version = version;
        memory->stamp = stamp;
        memory->left_behind = left_behind;
    }
}

void tracer::run_as_recorded() {
    variable_set live = close();
    if (live.empty())
        return;
    variable_values values = variable_values::at_start(trace_);
    std::vector<held> no_residuals;
    run(trace_, passage(trace_, 0, trace_.steps.size(), live, {.first_unchecked = caught_up_}), values,
        no_residuals);
    write_back(values);
}

} // namespace fusel::detail::calculus
