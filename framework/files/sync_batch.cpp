#include "files/sync_batch.hpp"

#include <algorithm>
#include <chrono>

#include <fcntl.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "files/listing.hpp"

namespace peergrid {

void SyncBatch::add_file(Fd file, fs::path path, bool is_new) {
    static const std::size_t max_file_count =
        std::min<std::size_t>(256, static_cast<std::size_t>(sysconf(_SC_OPEN_MAX)) / 4);
    files_.push_back({std::move(file), std::move(path), is_new});
    if (files_.size() >= max_file_count) sync();
}

// That is ten times as fast as an fsync for each file, unless other programs write much. FUSE,
// among others, ignores it.
std::optional<dev_t> SyncBatch::try_sync_file_system() {
    constexpr std::size_t min_file_count = 16;
    constexpr std::chrono::milliseconds usual_fsync_time(1);
    if (files_.size() < min_file_count || is_file_system_busy_) return std::nullopt;
    const int file = files_.front().descriptor.get();
    const auto began_at = std::chrono::steady_clock::now();
    struct stat info{};
    if (!has_reliable_times(file) || fstat(file, &info) != 0 || syncfs(file) != 0)
        return std::nullopt;
    is_file_system_busy_ =
        std::chrono::steady_clock::now() - began_at > files_.size() * usual_fsync_time;
    return info.st_dev;
}

void SyncBatch::sync() {
    const std::optional<dev_t> synced_device = try_sync_file_system();
    if (!synced_device) // so that the first fsync commits them all
        for (const File& file : files_)
            sync_file_range(file.descriptor.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    std::string first_error;
    const auto try_sync = [&](int descriptor, const fs::path& path) {
        struct stat info{};
        const bool is_synced = fstat(descriptor, &info) == 0 && info.st_dev == synced_device;
        // Before Linux 5.8, syncfs reports no write error. EINVAL means that there is nothing to
        // sync.
        if ((is_synced ? sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE)
                       : fsync(descriptor)) == 0 ||
            errno == EINVAL)
            return true;
        if (first_error.empty()) first_error = fmt::format("{}: {}", path.native(), errno_text());
        return false;
    };
    for (const File& file : std::exchange(files_, {}))
        if (!try_sync(file.descriptor.get(), file.path) && file.is_new) unlink(file.path.c_str());
    for (const fs::path& path : std::exchange(directories_, {}))
        if (const Fd directory{open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)})
            try_sync(directory.get(), path);
    if (!first_error.empty()) bad_input("cannot write {}", first_error);
}

} // namespace peergrid
