#include "os/file_lock.hpp"

#include <fcntl.h>

namespace peergrid {

std::optional<FileLock> FileLock::try_lock(const fs::path& file) {
    Fd opened = open_file(file, O_RDWR | O_CREAT, state_file_mode);
    const flock whole{.l_type = F_WRLCK};
    if (fcntl(opened.get(), F_SETLK, &whole) == 0) return FileLock(std::move(opened));
    if (errno != EAGAIN && errno != EACCES) throw_errno("locking " + file.native());
    return std::nullopt;
}

std::optional<pid_t> FileLock::holder(const fs::path& file) {
    const Fd opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    flock whole{.l_type = F_WRLCK};
    if (!opened || fcntl(opened.get(), F_GETLK, &whole) != 0 || whole.l_type == F_UNLCK)
        return std::nullopt;
    return whole.l_pid;
}

} // namespace peergrid
