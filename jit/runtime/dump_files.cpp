#include "runtime/dump_files.hpp"

#include "driver/choose_device.hpp"
#include "driver/timeline.hpp"
#include "ir/shapes.hpp"

#include <filesystem>
#include <fstream>

#include <unistd.h>

namespace fusel::detail {
namespace {

/// Made if it is not there, and empty if FUSEL_DUMP is not set.
std::filesystem::path dump_folder() {
    std::filesystem::path folder = environment("FUSEL_DUMP");
    if (folder.empty())
        return folder;
    std::error_code failure;
    std::filesystem::create_directories(folder, failure);
    if (failure || ::access(folder.c_str(), W_OK) != 0)
        fail<error>("FUSEL_DUMP: cannot write in {}", folder.string());
    return folder;
}

} // namespace

void write_dump(const std::string& file, const std::function<std::string()>& text) {
    const std::filesystem::path folder = dump_folder();
    if (!folder.empty() && !(std::ofstream(folder / file) << text() << std::flush))
        fail<error>("FUSEL_DUMP: cannot write {}", (folder / file).string());
}

void check_dump_folder() {
    dump_folder();
}

bool shows_origins() {
    return timeline::of_process() != nullptr || !environment("FUSEL_DUMP").empty();
}

} // namespace fusel::detail
