#include "runtime/recorder.hpp"

#include "program/account.hpp"
#include "runtime/backlog.hpp"
#include "runtime/dump_files.hpp"
#include "runtime/engine.hpp"
#include "runtime/execute.hpp"
#include "runtime/lines.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

constexpr std::size_t most_forms = 4096;

bool has_no_other_holder(const std::shared_ptr<storage>& memory) {
    // Unlike the count alone, a copy is ordered after whatever the last holder did.
    return memory.use_count() == 1 && std::shared_ptr(memory).use_count() == 2;
}

} // namespace

recorder::recorder(engine& on) : on_(on), statements_(on.plans()), sequencer_(on.plans()) {
    check_dump_folder();
}

form& recorder::form_of(signature& key, const bindings& bound) {
    if (statements_.size() == 0 && statements_.form_count() > most_forms)
        statements_.forget_forms();
    return statements_.form_of(key, bound, [](const storage* memory) { return memory->shape; });
}

recorder::outcome recorder::record(signature& key, const bindings& bound, std::span<storage* const> written) {
    const std::scoped_lock lock(mutex_);
    if (is_in_other_hands(bound, written))
        return outcome::waits_for_other_threads;
    form& is = form_of(key, bound);
    if (is.may_not_build || !set_memory_aside(is, written))
        return outcome::must_run_at_once;

    small_vector<array_id, 16> ids;
    for (storage* memory : bound.buffers)
        arrays_[ids.emplace_back(hold(*memory))].last_use = statements_.size() + 1;
    for (storage* memory : written) {
        arrays_[hold(*memory)].last_write = statements_.size() + 1;
        memory->pending_writer.store(this, std::memory_order_relaxed);
    }
    statements_.add(is, key, bound, {ids.data(), ids.size()}, current_line());
    checks_.push_back(on_.check_indices(is.first_plan->steps, bound, written));
    if (const bool frees_memory = holds_much_in_vain(); frees_memory || statements_.size() >= most_pending)
        run(!frees_memory);
    return outcome::recorded;
}

void recorder::note_built(signature& key, const bindings& bound) {
    const std::scoped_lock lock(mutex_);
    form_of(key, bound).may_not_build = false;
}

bool recorder::is_in_other_hands(const bindings& bound, std::span<storage* const> written) const {
    const auto is_written_by_another = [this](const storage* memory) {
        const recorder* writer = memory->pending_writer.load(std::memory_order_acquire);
        return writer != nullptr && writer != this;
    };
    const auto is_read_by_another = [this](const storage* memory) {
        const int holders = memory->recorders.load(std::memory_order_acquire);
        return holders > 1 || (holders == 1 && !id_of(*memory));
    };
    return std::ranges::any_of(bound.buffers, is_written_by_another) ||
           std::ranges::any_of(written, is_read_by_another);
}

// The memory is what the statement would take if it ran now, so it runs out in the same place.
bool recorder::set_memory_aside(const form& is, std::span<storage* const> written) {
    constexpr std::int64_t trifle = 64 << 10;
    small_vector<std::pair<storage*, reserved_buffer>, 2> targets;
    try {
        for (storage* memory : written) {
            if (memory->bytes <= trifle || memory->has_memory() || id_of(*memory) ||
                (!targets.empty() && targets.back().first == memory))
                continue;
            std::erase_if(reserved_,
                          [&](const auto& each) { return arrays_[each.first].memory.use_count() == 1; });
            targets.emplace_back(memory, reserved_buffer(on_.pool(), memory->bytes));
        }
        small_vector<reserved_buffer, 2> temporaries;
        for (const temporary& each : is.first_plan->steps.temporaries)
            if (each.bytes > trifle)
                temporaries.emplace_back(on_.pool(), each.bytes);
    } catch (const device_error&) { // a flush may free some
        return false;
    }
    for (auto& [memory, buffer] : targets)
        reserved_.emplace_back(hold(*memory), std::move(buffer));
    return true;
}

std::optional<array_id> recorder::id_of(const storage& memory) const {
    if (const array_id id = memory.first_holder_id.load(std::memory_order_relaxed);
        id < arrays_.size() && arrays_[id].memory.get() == &memory)
        return id;
    const auto shared = shared_ids_.find(&memory);
    return shared == shared_ids_.end() ? std::nullopt : std::optional(shared->second);
}

array_id recorder::hold(storage& memory) {
    if (const std::optional<array_id> known = id_of(memory))
        return *known;
    auto id = static_cast<array_id>(arrays_.size());
    if (free_ids_.empty()) {
        arrays_.emplace_back();
    } else {
        id = free_ids_.back();
        free_ids_.pop_back();
    }
    arrays_[id] = {memory.shared_from_this()};
    if (memory.recorders.fetch_add(1, std::memory_order_acquire) == 0)
        memory.first_holder_id.store(id, std::memory_order_relaxed);
    else
        shared_ids_.emplace(&memory, id);
    unexamined_bytes_ += memory.has_memory() ? memory.bytes : 0;
    return id;
}

/// Whether arrays that the program has let go of would free much memory, as uploads in a loop would.
bool recorder::holds_much_in_vain() {
    const std::int64_t much = std::min<std::int64_t>(on_.profile().memory_bytes / 32, 256 << 20);
    if (unexamined_bytes_ < much)
        return false;
    unexamined_bytes_ = 0;
    for (const held_array& each : arrays_)
        if (each.memory.use_count() == 1 && each.memory->has_memory())
            unexamined_bytes_ += each.memory->bytes;
    return unexamined_bytes_ >= much;
}

std::vector<bool> recorder::outliving() const {
    std::vector<bool> outlives;
    outlives.reserve(arrays_.size());
    for (const held_array& each : arrays_)
        outlives.push_back(!has_no_other_holder(each.memory));
    return outlives;
}

void recorder::flush() {
    const std::scoped_lock lock(mutex_);
    run(false);
}

void recorder::flush_if_in_the_way(std::span<storage* const> read, std::span<storage* const> written) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::any_of(read,
                            [this](const storage* memory) {
                                return memory->pending_writer.load(std::memory_order_relaxed) == this;
                            }) ||
        std::ranges::any_of(written, [this](const storage* memory) { return id_of(*memory).has_value(); }))
        run(false);
}

void recorder::reset() {
    const std::scoped_lock lock(mutex_);
    run(false);
    statements_.forget_forms();
    sequencer_.forget_blocks();
}

std::string recorder::describe() {
    const std::scoped_lock lock(mutex_);
    return account_of(statements_, outliving(), sequencer_);
}

void recorder::run(bool is_cut_short) {
    if (statements_.size() == 0)
        return;
    is_cut_short &= statements_.form_count() <= most_forms;
    reserved_.clear();
    outlives_ = outliving();
    done_ = enqueued_ = 0;
    shows_origins_ = shows_origins();
    launcher out(on_);
    try {
        const std::size_t count = run_tasks(is_cut_short, out);
        out.finish();
        forget_first(count);
    } catch (...) {
        try {
            out.finish();
        } catch (const error&) { // the first failure is the one to tell
        }
        lose_from(out.has_dropped() ? enqueued_ : done_);
        forget_first(statements_.size());
        throw;
    }
}

std::size_t recorder::run_tasks(bool is_cut_short, launcher& out) {
    std::optional<backlog> waiting; // made only when a plan is new
    const auto run_waiting = [&] {
        if (!waiting)
            return;
        const task_runner at_once = [&](const task& t) { return run_task(t, nullptr, out); };
        waiting->release([&](const task& t) {
            if (!at_once(t))
                sequencer_.run_singly(t, at_once);
        });
    };
    std::size_t count = 0;
    try {
        count = sequencer_.run(statements_, outlives_, is_cut_short, [&](const task& t) {
            if (!waiting) {
                if (std::shared_ptr<executable> ready = on_.find_built(t.what))
                    return run_task(t, std::move(ready), out);
                waiting.emplace(out);
            }
            return waiting->hold(t, [&] { return heading_of(t, statements_); }) || run_task(t, nullptr, out);
        });
    } catch (...) { // what came before the failure still runs
        run_waiting();
        throw;
    }
    run_waiting();
    return count;
}

bool recorder::run_task(const task& t, std::shared_ptr<executable> ready, launcher& out) {
    const auto account = [&] { return heading_of(t, statements_); };
    small_vector<pooled_buffer, 2> renamed;
    renamed.reserve(std::ranges::count(t.buffers, true, &buffer_place::renamed));
    small_vector<pooled_buffer*, 16> buffers;
    small_vector<std::int64_t, 16> shifts;
    pooled_buffer table;
    const device_buffer* fault = nullptr;
    if (t.what.steps.checks_indices)
        for (const live_statement& s : t.statements)
            fault = checks_[s.number] != nullptr ? &checks_[s.number]->record.get() : fault;
    const std::size_t earlier_launches = out.count();
    try {
        if (ready == nullptr)
            ready = on_.built(t.what, account);
        if (!t.table.empty()) // unlike an upload, this does not wait for the queue
            table = pooled_buffer(create<cl::Buffer>(
                "allocating a loop's scalars", on_.context(),
                cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}, t.table.size_bytes(),
                static_cast<void*>(const_cast<std::uint64_t*>(t.table.data()))));
        for (const buffer_place& each : t.buffers) {
            shifts.push_back(each.shift);
            if (each.array == table_of_scalars) {
                buffers.push_back(&table);
                continue;
            }
            storage& memory = *arrays_[each.array].memory;
            if (!each.renamed && !memory.has_memory())
                memory.memory = out.take(memory.bytes);
            buffers.push_back(each.renamed ? &renamed.emplace_back(out.take(memory.bytes)) : &memory.memory);
        }
        const std::string origin = shows_origins_ ? lines_of(t, statements_) : "";
        execute(ready,
                {{buffers.data(), buffers.size()}, t.scalars, {shifts.data(), shifts.size()}, fault, origin},
                out);
    } catch (const device_error&) {
        if (t.is_last_resort || out.count() != earlier_launches || out.has_dropped())
            throw;
        return false;
    }
    if (!t.table.empty())
        out.give_back(std::move(table));
    auto next = renamed.begin();
    for (const buffer_place& each : t.buffers)
        if (each.renamed)
            out.give_back(std::exchange(arrays_[each.array].memory->memory, std::move(*next++)));
    done_ = t.statements.back().number + 1;
    give_back_dead(t, out);
    if (out.waiting().empty())
        enqueued_ = done_;
    return true;
}

void recorder::give_back_dead(const task& t, launcher& out) {
    for (const live_statement& s : t.statements)
        for (const array_id id : statements_.arrays_of(statements_[s.number]))
            if (const held_array& each = arrays_[id];
                !outlives_[id] && each.last_use <= done_ && each.memory->has_memory())
                out.give_back(std::move(each.memory->memory));
}

void recorder::lose_from(std::size_t first) {
    for (const held_array& each : arrays_)
        if (each.last_write > first)
            each.memory->is_lost = true;
}

void recorder::forget_first(std::size_t count) {
    statements_.forget_first(count);
    checks_.erase(checks_.begin(), checks_.begin() + static_cast<std::ptrdiff_t>(count));
    for (held_array& each : arrays_) {
        if (each.memory == nullptr)
            continue;
        if (each.last_write != 0 && each.last_write <= count)
            each.memory->pending_writer.store(nullptr, std::memory_order_release);
        each.last_write -= std::min(each.last_write, count);
        each.last_use -= std::min(each.last_use, count);
        if (each.last_use != 0)
            continue;
        each.memory->recorders.fetch_sub(1, std::memory_order_release);
        if (!shared_ids_.empty())
            shared_ids_.erase(each.memory.get());
        each.memory = nullptr;
        free_ids_.push_back(static_cast<array_id>(&each - arrays_.data()));
    }
    if (free_ids_.size() == arrays_.size()) {
        arrays_.clear();
        free_ids_.clear();
        unexamined_bytes_ = 0;
    }
}

} // namespace fusel::detail
