#include "runtime/faults.hpp"

#include "driver/fork.hpp"
#include "ir/conditions.hpp"
#include "ir/fault.hpp"
#include "runtime/lines.hpp"

#include <fusel/linalg.hpp>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <set>

namespace fusel::detail {

struct index_check {
    index_check(const std::source_location& where, std::uint64_t maker) : where(where), maker(maker) {}

    const std::source_location where;
    const std::uint64_t maker;
    /// It has passed, or its failure is no longer anyone's concern.
    std::atomic<bool> dismissed = false;
};

namespace {

/// Unlike a std::thread::id, it is never used again.
std::uint64_t thread_number() {
    static constinit std::atomic<std::uint64_t> threads = 0;
    thread_local const std::uint64_t number = ++threads;
    return number;
}

struct complaint {
    std::string message;
    bool is_of_matrix = false; ///< and so a linalg_error
};

complaint complaint_for(const fault_record& fault) {
    try {
        throw_if_condition(fault.extent, fault.index);
    } catch (const index_error& broken) {
        return {broken.what()};
    } catch (const linalg_error& broken) {
        return {broken.what(), true};
    }
    const bool is_unsigned = (fault.extent & unsigned_index_flag) != 0;
    if (!is_unsigned && fault.index < 0 && fault.index >= -fault.extent)
        return {
            fmt::format("index {} is negative; in csr_matvec and ravel_multi_index, none counts from the end",
                        fault.index)};
    return {fmt::format("index {} is out of range for extent {}",
                        is_unsigned ? std::to_string(static_cast<std::uint64_t>(fault.index))
                                    : std::to_string(fault.index),
                        fault.extent & ~unsigned_index_flag)};
}

/// They stay until their maker is told, or another thread if the maker has ended.
class failed_checks {
public:
    static failed_checks& of_process() {
        static auto* const list = new failed_checks; // never destroyed: static destructors may still read
        return *list;
    }

    void add(std::shared_ptr<index_check> failed, const fault_record& fault) {
        [[maybe_unused]] static const int once = std::atexit([] { of_process().print_untold(); });
        complaint said = complaint_for(fault);
        said.message += in_statement_at(failed->where);
        const std::scoped_lock lock(mutex_);
        failures_.push_back({std::move(failed), std::move(said)});
    }

    void tell(const check_set& read, bool inherits) {
        const std::uint64_t me = thread_number();
        std::optional<complaint> first;
        const std::scoped_lock lock(mutex_);
        for (failure& each : failures_) {
            const bool is_mine = each.check->maker == me;
            if ((is_mine || read.contains(each.check) || (inherits && each.orphaned)) &&
                each.told.insert(me).second) {
                first = first.value_or(each.said);
                each.check->dismissed = is_mine || each.orphaned;
            }
        }
        std::erase_if(failures_, [](const failure& each) { return each.check->dismissed.load(); });
        if (first && first->is_of_matrix)
            throw linalg_error(first->message);
        if (first)
            throw index_error(first->message);
    }

    void bequeath() {
        const std::scoped_lock lock(mutex_);
        for (failure& each : failures_)
            each.orphaned |= each.check->maker == thread_number();
    }

private:
    struct failure {
        std::shared_ptr<index_check> check;
        complaint said;
        std::set<std::uint64_t> told{};
        bool orphaned = false;
    };

    void print_untold() {
        if (in_forked_child)
            return;
        const std::scoped_lock lock(mutex_);
        const auto untold =
            std::ranges::find_if(failures_, [](const failure& each) { return each.told.empty(); });
        if (untold != failures_.end())
            std::fprintf(stderr, "fusel: the program ended before a read or sync could throw %s: %s\n",
                         untold->said.is_of_matrix ? "linalg_error" : "index_error",
                         untold->said.message.c_str());
    }

    std::mutex mutex_;
    std::vector<failure> failures_;
};

} // namespace

bool check_set::contains(const std::shared_ptr<index_check>& wanted) const {
    return std::ranges::binary_search(checks_, wanted);
}

void check_set::insert(const std::shared_ptr<index_check>& added) {
    if (added->dismissed || contains(added))
        return;
    std::erase_if(checks_, [](const auto& old) { return old->dismissed.load(); });
    checks_.insert(std::ranges::lower_bound(checks_, added), added);
}

void check_set::insert(const check_set& others) {
    if (&others != this)
        for (const std::shared_ptr<index_check>& each : others.checks_)
            insert(each);
}

open_checks::open_checks(cl::Context context, transfer_engine& transfers)
    : context_(std::move(context)), transfers_(transfers) {}

std::shared_ptr<const open_checks::entry> open_checks::at(const std::source_location& where) {
    const std::uint64_t me = thread_number();
    for (const std::shared_ptr<entry>& each : open_)
        if (const index_check& known = *each->check; known.where.line() == where.line() &&
                                                     known.where.file_name() == where.file_name() &&
                                                     known.maker == me)
            return each;
    if (fault_record clean; clean_records_.empty())
        clean_records_.emplace_back(create<cl::Buffer>("allocating a fault record", context_,
                                                       cl_mem_flags{CL_MEM_COPY_HOST_PTR}, sizeof clean,
                                                       static_cast<void*>(&clean)));
    open_.push_back(std::make_shared<entry>(
        entry{std::make_shared<index_check>(where, me), std::move(clean_records_.back())}));
    clean_records_.pop_back();
    return open_.back();
}

void open_checks::close_all() {
    if (open_.empty())
        return;
    std::vector<cl::Buffer> buffers;
    buffers.reserve(open_.size());
    std::vector<bool> is_pending;
    for (const std::shared_ptr<entry>& each : open_) {
        buffers.push_back(each->record.get().handle);
        is_pending.push_back(std::shared_ptr(each).use_count() > 2); // a copy is ordered after its last use
    }
    std::vector<fault_record> records(open_.size());
    transfers_.download_short(buffers, 0, records.data(), sizeof(fault_record));
    for (std::size_t i = 0; i < open_.size(); ++i)
        if (records[i].raised != 0) {
            failed_checks::of_process().add(std::exchange(open_[i], nullptr)->check, records[i]);
        } else if (!is_pending[i]) {
            open_[i]->check->dismissed = true;
            clean_records_.push_back(std::move(std::exchange(open_[i], nullptr)->record));
        }
    std::erase(open_, nullptr);
}

void throw_faults_of_read(const check_set& read) {
    failed_checks::of_process().tell(read, false);
}

void throw_faults_of_sync() {
    failed_checks::of_process().tell({}, true);
}

void bequeath_faults() {
    failed_checks::of_process().bequeath();
}

} // namespace fusel::detail
