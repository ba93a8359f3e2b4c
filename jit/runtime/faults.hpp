// From a bad index in a kernel to an index_error in the threads that it concerns.
//
// The statements of one line and thread share a check, which has a record on the device until the host next
// waits. An array lists the checks that its elements depend on.
#pragma once

#include "driver/pool.hpp"
#include "driver/transfers.hpp"

#include <memory>
#include <source_location>
#include <vector>

namespace fusel::detail {

struct index_check;

/// Checks that have failed, or may yet.
class check_set {
public:
    [[nodiscard]] bool empty() const { return checks_.empty(); }
    [[nodiscard]] bool contains(const std::shared_ptr<index_check>& wanted) const;
    void insert(const std::shared_ptr<index_check>& added);
    void insert(const check_set& others);

private:
    std::vector<std::shared_ptr<index_check>> checks_; ///< sorted
};

/// The checks that one device's kernels may still fail. The engine's lock guards it.
class open_checks {
public:
    struct entry {
        std::shared_ptr<index_check> check;
        pooled_buffer record;
    };

    open_checks(cl::Context context, transfer_engine& transfers);

    /// That of this thread's statements at `where`.
    /// It stays open while anything holds it.
    std::shared_ptr<const entry> at(const std::source_location& where);
    /// Waits for the device and reads every record. Failed checks go to the list that the functions below
    /// use.
    void close_all();

private:
    cl::Context context_;
    transfer_engine& transfers_;
    std::vector<std::shared_ptr<entry>> open_;
    std::vector<pooled_buffer> clean_records_;
};

/// Throws index_error for a failed check of this thread's, or for one of `read` that it has not been told of.
void throw_faults_of_read(const check_set& read);
/// The same for a check of this thread's, or of one that has ended.
void throw_faults_of_sync();
/// This thread ends. What no thread is told of goes to the standard error when the process ends.
void bequeath_faults();

} // namespace fusel::detail
