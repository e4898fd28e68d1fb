// For LD_PRELOAD. Below $FAULTY_DIRECTORY, the call that $FAULTY_CALL names fails as on NFS over
// quota; "link" fails as on FAT; and "statfs" reports NFS.
#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <string_view>

#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace {

bool is_faulty(std::string_view call, std::string_view path) {
    const char* faulty_call = std::getenv("FAULTY_CALL");
    const char* directory = std::getenv("FAULTY_DIRECTORY");
    return faulty_call != nullptr && directory != nullptr && call == faulty_call &&
           path.starts_with(directory);
}

bool is_faulty(std::string_view call, int descriptor) {
    const int error = errno;
    std::array<char, 4096> path{};
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    const bool has_path = readlink(link.c_str(), path.data(), path.size() - 1) > 0;
    errno = error;
    return has_path && is_faulty(call, path.data());
}

int fail_with(int error) {
    errno = error;
    return -1;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
extern "C" {

int close(int descriptor) {
    const bool fails = is_faulty("close", descriptor);
    const auto result = static_cast<int>(syscall(SYS_close, descriptor));
    return fails ? fail_with(EDQUOT) : result;
}

int fsync(int descriptor) {
    return is_faulty("fsync", descriptor) ? fail_with(EDQUOT)
                                          : static_cast<int>(syscall(SYS_fsync, descriptor));
}

int linkat(int from_directory, const char* from, int to_directory, const char* to,
           int flags) noexcept {
    if (is_faulty("link", to_directory)) return fail_with(EPERM);
    return static_cast<int>(syscall(SYS_linkat, from_directory, from, to_directory, to, flags));
}

int posix_fallocate(int descriptor, off_t offset, off_t size) {
    // The quota is reached once this file exists.
    const char* trigger = std::getenv("FAULTY_AFTER");
    if (is_faulty("fallocate", descriptor) && trigger != nullptr && access(trigger, F_OK) == 0)
        return EDQUOT;
    return syscall(SYS_fallocate, descriptor, 0, offset, size) == 0 ? 0 : errno;
}

int statfs(const char* path, struct statfs* info) noexcept {
    const auto result = static_cast<int>(syscall(SYS_statfs, path, info));
    if (is_faulty("statfs", path)) info->f_type = NFS_SUPER_MAGIC;
    return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
