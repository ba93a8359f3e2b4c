#include "calls/blas.hpp"

#include <link.h>

#include <cstring>
#include <filesystem>

namespace fusel::detail {

// CLBlast has no call that gives its version, and every release has the same soname. That is a link to a file
// whose name has the version in full.
bool has_loaded_faulty_clblast() {
    const auto is_faulty = [](dl_phdr_info* library, std::size_t, void*) -> int {
        const std::filesystem::path link = library->dlpi_name;
        if (!link.filename().string().starts_with("libclblast.so"))
            return 0;
        std::error_code gone;
        const std::filesystem::path file = std::filesystem::canonical(link, gone).filename();
        return strverscmp(file.c_str(), "libclblast.so." FUSEL_LEAST_CLBLAST) < 0 ? 1 : 0;
    };
    return dl_iterate_phdr(is_faulty, nullptr) != 0;
}

} // namespace fusel::detail
