#include "runtime/dump_files.hpp"

#include "driver/choose_device.hpp"
#include "driver/timeline.hpp"
#include "ir/shapes.hpp"

#include <filesystem>
#include <fstream>

#include <unistd.h>

namespace fusel::detail {

void write_dump(const std::string& file, const std::function<std::string()>& text) {
    const std::filesystem::path directory = environment("FUSEL_DUMP");
    if (directory.empty())
        return;
    const std::filesystem::path path = directory / file;
    std::error_code ignored; // the write below then fails too
    std::filesystem::create_directories(directory, ignored);
    if (!(std::ofstream(path) << text() << std::flush))
        fail<error>("FUSEL_DUMP: cannot write {}", path.string());
}

void check_dump_folder() {
    const std::filesystem::path directory = environment("FUSEL_DUMP");
    if (directory.empty())
        return;
    std::error_code failure;
    std::filesystem::create_directories(directory, failure);
    if (failure || ::access(directory.c_str(), W_OK) != 0)
        fail<error>("FUSEL_DUMP: cannot write in {}", directory.string());
}

bool shows_origins() {
    return timeline::of_process() != nullptr || !environment("FUSEL_DUMP").empty();
}

} // namespace fusel::detail
