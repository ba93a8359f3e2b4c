#include "calls/zip.hpp"
#include "ir/shapes.hpp"

#include <zip.h>

#include <algorithm>
#include <istream>
#include <system_error>

namespace fusel::detail {
namespace {

using zip_handle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void refuse_archive(zip_error_t* failure) {
    if (zip_error_system_type(failure) == ZIP_ET_SYS && zip_error_code_system(failure) != 0)
        throw std::system_error(zip_error_code_system(failure), std::generic_category());
    switch (zip_error_code_zip(failure)) {
    case ZIP_ER_NOZIP: fail<file_error>("it is not a .npz archive, or is truncated");
    case ZIP_ER_CRC: fail<file_error>("it is damaged: its checksum is wrong");
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP: fail<file_error>("it is encrypted");
    case ZIP_ER_COMPNOTSUPP: fail<file_error>("it is compressed by a method that this libzip lacks");
    case ZIP_ER_MEMORY: throw std::bad_alloc();
    default: fail<file_error>("it is damaged: {}", zip_error_strerror(failure));
    }
}

zip_handle open_archive(const std::filesystem::path& path, int flags) {
    zip_error_t failure;
    zip_error_init(&failure);
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> frees_text(&failure, zip_error_fini);
    zip_source_t* const source = zip_source_file_create(path.c_str(), 0, -1, &failure);
    if (zip_t* const archive = source != nullptr ? zip_open_from_source(source, flags, &failure) : nullptr)
        return {archive, zip_discard};
    zip_source_free(source);
    refuse_archive(&failure);
}

/// Serves `istream::read` and `tellg`, with no buffer of its own.
class member_buffer : public std::streambuf {
public:
    member_buffer(zip_t* archive, std::size_t member)
        : file_(zip_fopen_index(archive, member, 0), zip_fclose) {
        if (file_ == nullptr)
            refuse_archive(zip_get_error(archive));
    }

private:
    std::streamsize xsgetn(char* to, std::streamsize count) override {
        std::streamsize done = 0;
        for (zip_int64_t got = 1; done < count && got != 0; done += got) {
            got = zip_fread(file_.get(), to + done, std::min<std::streamsize>(count - done, 1 << 20));
            if (got < 0)
                refuse_archive(zip_file_get_error(file_.get()));
        }
        position_ += done;
        return done;
    }

    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*which*/) override {
        return offset == 0 && from == std::ios::cur ? position_ : -1;
    }

    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
    std::streamoff position_ = 0;
};

class libzip_reader : public zip_reader {
public:
    explicit libzip_reader(const std::filesystem::path& path) : archive_(open_archive(path, ZIP_RDONLY)) {}

    std::vector<std::string> names() override {
        std::vector<std::string> all(zip_get_num_entries(archive_.get(), 0));
        for (std::size_t member = 0; member < all.size(); ++member)
            all[member] = entry(member).name;
        return all;
    }

    void read(std::size_t member, const std::function<void(std::istream&, std::int64_t)>& use) override {
        member_buffer buffer(archive_.get(), member);
        std::istream stream(&buffer);
        stream.exceptions(std::ios::badbit); // or it would swallow the buffer's errors
        use(stream, static_cast<std::int64_t>(std::min<zip_uint64_t>(entry(member).size, INT64_MAX)));
    }

private:
    zip_stat_t entry(std::size_t member) {
        zip_stat_t found;
        if (zip_stat_index(archive_.get(), member, 0, &found) != 0)
            refuse_archive(zip_get_error(archive_.get()));
        return found;
    }

    zip_handle archive_;
};

void add_member(zip_t* archive, const zip_member& member, bool compresses) {
    // As NumPy has them. The fixed date makes equal arrays give equal files.
    constexpr int deflate_level = 6;
    constexpr int first_of_january_1980 = 1 << 5 | 1;
    zip_source_t* const source = zip_source_buffer(archive, member.content.data(), member.content.size(), 0);
    if (source == nullptr)
        refuse_archive(zip_get_error(archive));
    const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) {
        zip_source_free(source);
        if (zip_error_code_zip(zip_get_error(archive)) == ZIP_ER_INVAL)
            fail<file_error>("the name {:?} is not text in UTF-8", member.name);
    }
    if (index < 0 || zip_file_set_dostime(archive, index, 0, first_of_january_1980, 0) != 0 ||
        zip_set_file_compression(archive, index, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                 compresses ? deflate_level : 0) != 0)
        refuse_archive(zip_get_error(archive));
}

} // namespace

std::unique_ptr<zip_reader> open_zip(const std::filesystem::path& path) {
    return std::make_unique<libzip_reader>(path);
}

void write_zip(const std::filesystem::path& path, std::span<const zip_member> members, bool compresses) {
    zip_handle archive = open_archive(path, ZIP_CREATE | ZIP_TRUNCATE);
    for (const zip_member& each : members)
        add_member(archive.get(), each, compresses);
    if (zip_close(archive.get()) != 0)
        refuse_archive(zip_get_error(archive.get()));
    std::ignore = archive.release(); // closing it has freed it
}

} // namespace fusel::detail
