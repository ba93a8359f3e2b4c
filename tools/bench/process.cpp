#include "process.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace bench {

std::string run_process(std::vector<std::string> arguments) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments)
        pointers.push_back(argument.data());
    pointers.push_back(nullptr);

    const temporary_directory scratch;
    const std::filesystem::path output = scratch.path() / "output";
    posix_spawn_file_actions_t redirect;
    posix_spawn_file_actions_init(&redirect);
    posix_spawn_file_actions_addopen(&redirect, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, pointers[0], &redirect, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&redirect);
    if (failure != 0)
        throw std::system_error(failure, std::generic_category(), "cannot run " + arguments[0]);

    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0)
        throw std::runtime_error(fmt::format("`{}` failed", fmt::join(arguments, " ")));
    std::ifstream file(output);
    return {std::istreambuf_iterator<char>(file), {}};
}

void fill_kernel_cache(const std::vector<std::vector<std::string>>& shares, int jobs) {
    if (jobs < 2 || shares.size() < 2)
        return;
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < shares.size(); i = next++) {
            try {
                std::vector<std::string> arguments = shares[i];
                arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe"));
                run_process(arguments);
            } catch (const std::exception& failure) {
                fmt::print(stderr, "while building kernels: {}\n", failure.what());
            }
        }
    };
    std::vector<std::jthread> workers(jobs);
    for (std::jthread& worker : workers)
        worker = std::jthread(work);
}

temporary_directory::temporary_directory() {
    std::string name = std::filesystem::temp_directory_path() / "fusel-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    path_ = name;
}

temporary_directory::~temporary_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

} // namespace bench
