#include "io/replace_file.hpp"

#include "ir/shapes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <tuple>
#include <utility>

namespace fusel::detail {
namespace {

namespace fs = std::filesystem;

template <class Result>
Result or_throw(Result result) {
    if (result < 0)
        throw std::system_error(errno, std::generic_category());
    return result;
}

/// Unlike `canonical`, this follows a link to a file that does not exist yet.
fs::path behind_links(fs::path path) {
    while (fs::is_symlink(path))
        path = path.parent_path() / fs::read_symlink(path);
    return path;
}

/// A new file beside `target`, which is removed unless it takes the target's place.
class draft_file {
public:
    draft_file(fs::path target, mode_t mode)
        : target_(std::move(target)),
          path_(target_.parent_path() / fmt::format(".fusel-{:08x}.tmp", std::random_device{}())),
          descriptor_(or_throw(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode))) {}
    draft_file(const draft_file&) = delete;
    draft_file& operator=(const draft_file&) = delete;
    ~draft_file() {
        close(descriptor_);
        if (!is_published_)
            unlink(path_.c_str());
    }

    void take_permissions(const struct stat& old) const {
        // Only root may give a file away, whereas any member of a group may give it to that group.
        std::ignore = fchown(descriptor_, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
        or_throw(fchmod(descriptor_, old.st_mode & ALLPERMS));
    }

    void append(std::string_view bytes) const {
        while (!bytes.empty())
            if (const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
                written >= 0 || errno != EINTR)
                bytes.remove_prefix(or_throw(written));
    }

    /// `write` may rename another file to the draft's name.
    void fill(const std::function<void(const fs::path&)>& write) {
        write(path_);
        close(std::exchange(descriptor_, or_throw(open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC))));
    }

    void publish() {
        or_throw(fsync(descriptor_));
        fs::rename(path_, target_);
        is_published_ = true;
    }

private:
    fs::path target_;
    fs::path path_;
    int descriptor_;
    bool is_published_ = false;
};

void replace_with_draft(const fs::path& path, const std::function<void(draft_file&)>& write) {
    const bool exists = fs::exists(path); // throws on a loop of links
    struct stat old {};
    if (exists) {
        or_throw(stat(path.c_str(), &old));
        // A rename would replace a device, a pipe or a read-only file as readily as any other.
        if (!S_ISREG(old.st_mode))
            fail<file_error>("it is not a regular file");
        or_throw(faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS));
    }
    draft_file draft(behind_links(path), exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    write(draft);
    if (exists)
        draft.take_permissions(old);
    draft.publish();
}

} // namespace

void replace_file(const fs::path& path, std::string_view bytes) {
    replace_with_draft(path, [&](draft_file& draft) { draft.append(bytes); });
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
    replace_with_draft(path, [&](draft_file& draft) { draft.fill(write); });
}

} // namespace fusel::detail
