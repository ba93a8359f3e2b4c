#include "runtime/recorders.hpp"

#include "program/account.hpp"
#include "runtime/deferring.hpp"

#include <algorithm>
#include <array>

namespace fusel::detail {
namespace {

/// Only the sets of Fusel's own queues have recorders, and those live for ever.
struct thread_cache {
    const recorder_set* set;
    recorder* own;
    bool has_ended;
};

constinit thread_local thread_cache last_used{};

bool is_pending(const storage* memory) {
    return memory->pending_writer.load(std::memory_order_acquire) != nullptr;
}

bool is_held(const storage* memory) {
    return memory->recorders.load(std::memory_order_acquire) != 0;
}

} // namespace

recorder* recorder_set::own(bool makes_one) {
    if (last_used.set == this)
        return last_used.own;
    const std::scoped_lock lock(mutex_);
    auto found = by_thread_.find(std::this_thread::get_id());
    if (found == by_thread_.end() && makes_one)
        found = by_thread_.emplace(std::this_thread::get_id(), std::make_shared<recorder>(on_)).first;
    if (found == by_thread_.end())
        return nullptr;
    last_used.set = this;
    return last_used.own = found->second.get();
}

std::vector<std::shared_ptr<recorder>> recorder_set::all() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<recorder>> list;
    list.reserve(by_thread_.size());
    for (const auto& [thread, each] : by_thread_)
        list.push_back(each);
    return list;
}

bool recorder_set::record(signature& key, const bindings& bound, std::span<storage* const> written) {
    const std::span read(bound.buffers.data(), bound.buffers.size());
    if (may_defer_.load(std::memory_order_relaxed) && deferring() && !last_used.has_ended &&
        std::ranges::none_of(bound.buffers, &storage::is_known_to_caller)) {
        recorder::outcome result = own(true)->record(key, bound, written);
        if (result == recorder::outcome::waits_for_other_threads) {
            flush_others_for(read, written);
            result = own(true)->record(key, bound, written);
        }
        if (result == recorder::outcome::recorded)
            return true;
    }
    flush_own();
    flush_others_for(read, written);
    return false;
}

void recorder_set::note_built(signature& key, const bindings& bound) {
    if (recorder* mine = own(false);
        mine != nullptr && std::ranges::none_of(bound.buffers, &storage::is_known_to_caller))
        mine->note_built(key, bound);
}

void recorder_set::flush_own() {
    if (recorder* mine = own(false))
        mine->flush();
}

void recorder_set::flush_all() {
    flush_own();
    for (const std::shared_ptr<recorder>& each : all())
        each->flush();
}

void recorder_set::flush_for(storage& read) {
    flush_own();
    flush_others_for(std::array{&read}, {});
}

// A thread that has no part in it is left alone, so that its cuts depend on its own program.
void recorder_set::flush_others_for(std::span<storage* const> read, std::span<storage* const> written) {
    if (std::ranges::none_of(read, is_pending) && std::ranges::none_of(written, is_held))
        return;
    const recorder* const mine = own(false);
    for (const std::shared_ptr<recorder>& each : all())
        if (each.get() != mine)
            each->flush_if_in_the_way(read, written);
}

std::string recorder_set::describe_own() {
    recorder* mine = own(false);
    return mine != nullptr ? mine->describe() : "// " + summarize_program({}) + "\n";
}

void recorder_set::forget_plans() {
    for (const std::shared_ptr<recorder>& each : all())
        each->reset();
}

void recorder_set::stop_deferring() {
    may_defer_ = false;
    flush_all();
}

void recorder_set::close_own() {
    try {
        flush_own();
    } catch (const error&) { // whoever reads the results is told
    }
    last_used = {nullptr, nullptr, true};
    const std::scoped_lock lock(mutex_);
    by_thread_.erase(std::this_thread::get_id());
}

} // namespace fusel::detail
