// Loading, saving and printing as C functions, for ctypes. Arrays come and go as files.
#include <fusel/npy.hpp>
#include <fusel/print.hpp>

#include <string>

using namespace fusel::detail;

namespace {

/// What `work` returns, or the message of its file_error. The text lasts until the next call.
const char* answer(const auto& work) {
    static std::string text;
    try {
        text = work();
    } catch (const fusel::file_error& error) {
        text = error.what();
    }
    return text.c_str();
}

} // namespace

extern "C" {

/// A negative `type` is the file's own.
const char* fusel_copy_npy(const char* from, const char* to, int type) {
    return answer([&] {
        save_npy(to, type < 0 ? load_npy(from) : load_npy_as(static_cast<dtype>(type), from));
        return "";
    });
}

/// A negative `limit` leaves the default, which only the typed function has. The array is then of bytes.
const char* fusel_extract_npz(const char* from, const char* name, const char* to, std::int64_t limit) {
    return answer([&] {
        if (limit < 0)
            fusel::save(to, fusel::load<std::uint8_t>(from, name));
        else
            save_npy(to, load_npz(std::nullopt, from, name, limit));
        return "";
    });
}

/// Each name has a line.
const char* fusel_list_npz(const char* path) {
    return answer([&] {
        std::string lines;
        for (const std::string& name : fusel::npz_names(path))
            lines += name + '\n';
        return lines;
    });
}

const char* fusel_pack_npz(const char* to, const char** names, const char** files, int count,
                           bool compresses) {
    return answer([&] {
        std::vector<fusel::named_array> arrays;
        for (int i = 0; i < count; ++i)
            arrays.emplace_back(names[i], fusel::array<bool>()).value = load_npy(files[i]);
        if (compresses)
            fusel::savez_compressed(to, arrays);
        else
            fusel::savez(to, arrays);
        return "";
    });
}

const char* fusel_print_npy(const char* path) {
    return answer([&] { return format_array(load_npy(path)); });
}

} // extern "C"
