#include "store/space_reserve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "store/sqlite.hpp"

namespace peergrid {
namespace {
constexpr std::uint64_t max_size_bytes = 64 * limits::MiB;
constexpr std::uint64_t min_step_bytes = 128 * limits::KiB;
} // namespace

void SpaceReserve::refill() {
    std::error_code error;
    const fs::space_info space = fs::space(directory_, error);
    const std::uint64_t target_bytes = std::min(max_size_bytes, space.capacity / 8);
    if (error || size_bytes_ >= target_bytes || space.available < 2 * target_bytes) return;
    if (!file_) file_ = Fd(open(directory_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    if (file_ && fallocate(file_.get(), 0, 0, static_cast<off_t>(target_bytes)) == 0)
        size_bytes_ = target_bytes;
}

// In steps, because whatever filled the disk may take all that is released.
bool SpaceReserve::release_step() {
    const std::uint64_t size = size_bytes_;
    if (size == 0) return false;
    size_bytes_ = size - std::min(size, std::max(min_step_bytes, size / 16));
    return ftruncate(file_.get(), static_cast<off_t>(size_bytes_)) == 0;
}

void SpaceReserve::retry_while_full(const std::function<void()>& write) {
    while (true) {
        try {
            write();
            return;
        } catch (const sqlite::DiskFull&) {
            if (!release_step()) throw;
        } catch (const std::system_error& error) {
            if ((error.code().value() != ENOSPC && error.code().value() != EDQUOT) ||
                !release_step())
                throw;
        }
    }
}

} // namespace peergrid
