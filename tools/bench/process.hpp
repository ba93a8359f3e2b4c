#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bench {

/// Runs a program, found on the PATH, and returns its standard output. Throws unless it succeeds.
std::string run_process(std::vector<std::string> arguments);

/// Runs this program with each list of arguments, `jobs` at a time, so that their kernels are on disk
/// afterwards. A failure is only printed, since the caller will meet it too. With one job or one list it does
/// nothing.
void fill_kernel_cache(const std::vector<std::vector<std::string>>& shares, int jobs);

/// A new directory, removed with its contents at the end of the scope.
class temporary_directory {
public:
    temporary_directory();
    temporary_directory(const temporary_directory&) = delete;
    temporary_directory& operator=(const temporary_directory&) = delete;
    ~temporary_directory();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

} // namespace bench
