// Stands between Fusel and the real driver, to show it other devices and failures.
#pragma once

#include "support.hpp"

#include <fusel/opencl.hpp>

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace support {

/// What the driver pretends while this lives. Set it up before `fresh_device`, which reads the answers. It
/// refuses the buffers and launches that exceed the limits among them.
struct pretence {
    pretence();
    pretence(const pretence&) = delete;
    pretence& operator=(const pretence&) = delete;
    ~pretence();

    template <class T>
    void answer(cl_device_info question, const T& value) {
        answers[question].assign(reinterpret_cast<const char*>(&value), sizeof value);
    }
    void answer_text(cl_device_info question, const std::string& text) { answers[question] = text + '\0'; }

    std::map<cl_device_info, std::string> answers;
    std::size_t memory_bytes = SIZE_MAX;      ///< beyond which clCreateBuffer fails
    std::size_t kernel_group_size = SIZE_MAX; ///< that any kernel reports and takes
    bool refuses_binaries = false;
    mutable std::atomic<int> unflushed_launches = 0;
    mutable std::atomic<int> failing_builds = 0; ///< the next ones fail, with an empty log
    mutable std::atomic<int> good_launches = -1; ///< after so many, one fails
    /// Called on the thread of each build, with its source. The build fails if this returns false.
    std::function<bool(const std::string&)> on_build;
};

/// The bytes of the buffers that were made under the latest pretence and have not been released.
std::size_t allocated_bytes();

/// How many of those buffers were made over host memory that another lay over.
int overlapping_buffers();

/// How many references this program, Fusel included, holds to an `own_queue`.
int references_to(cl_command_queue queue);

/// How many launches, writes and calls of clFinish began while another thread was in one.
int overlapping_calls();

/// A context and a queue of the test's own, on the hardware of the default device.
struct own_queue {
    explicit own_queue(cl_command_queue_properties properties = 0);
    own_queue(const own_queue&) = delete;
    own_queue& operator=(const own_queue&) = delete;
    ~own_queue();

    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
};

/// A device with an empty pool and empty caches in memory, which reads the environment anew.
fl::device fresh_device();

/// Sets an environment variable until the end of the scope.
class scoped_variable {
public:
    scoped_variable(const char* name, const std::string& value);
    scoped_variable(const scoped_variable&) = delete;
    scoped_variable& operator=(const scoped_variable&) = delete;
    ~scoped_variable();

private:
    const char* name_;
    std::optional<std::string> before_;
};

struct scratch_directory {
    scratch_directory();
    scratch_directory(const scratch_directory&) = delete;
    scratch_directory& operator=(const scratch_directory&) = delete;
    ~scratch_directory();

    std::filesystem::path path;
};

std::vector<std::filesystem::path> files_in(const std::filesystem::path& directory);
std::string contents_of(const std::filesystem::path& file);

/// Runs a skipped test case of this program in `copies` processes at once. Returns how many failed.
int run_children(const std::string& test_case, int copies = 1);

} // namespace support
