#include "rows/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace peergrid {

InputFile::InputFile(const std::string& path, Idle idle, bool is_null_separated)
    : name_(path == "-" ? "stdin" : path),
      // A socket cannot be opened by the name /dev/stdin.
      file_(path == "-" || path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      idle_(std::move(idle)), line_end_(is_null_separated ? '\0' : '\n') {
    if (!file_) bad_input("cannot read {}: {}", name_, errno_text());
    if ((fcntl(file_.get(), F_GETFL) & O_ACCMODE) == O_WRONLY)
        bad_input("cannot read {}: it is not open for reading", name_);
    if (is_null_separated) return;
    while (buffer_.size() < 4 && read_more()) {
    }
    if (buffer_.starts_with("\xEF\xBB\xBF")) used_ = 3;
    if ((buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF")) &&
        buffer_.contains('\0'))
        bad_input("{} is UTF-16; save it as UTF-8", name_);
}

bool InputFile::read_more() {
    constexpr std::size_t block = 64 * limits::KiB;
    buffer_.erase(0, std::exchange(used_, 0));
    while (!at_end_) {
        pollfd wanted{file_.get(), POLLIN, 0};
        if (poll(&wanted, 1, limits::tick / std::chrono::milliseconds(1)) <= 0) {
            idle_();
            continue;
        }
        const std::size_t had = buffer_.size();
        buffer_.resize(had + block);
        const ssize_t count = read(file_.get(), &buffer_[had], block);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            bad_input("cannot read {}: {}", name_, errno_text());
        buffer_.resize(had + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        if (count > 0) return true;
        at_end_ = count == 0;
    }
    return false;
}

std::optional<std::string_view> InputFile::line() {
    ++line_number_;
    std::size_t end = buffer_.find(line_end_, used_);
    while (end == std::string::npos && buffer_.size() - used_ <= limits::row_bytes) {
        const std::size_t searched = buffer_.size() - used_;
        if (!read_more()) break;
        end = buffer_.find(line_end_, searched);
    }
    if (end == std::string::npos && line_number_ == 1 && line_end_ == '\n')
        end = buffer_.find(line_end_ = '\r', used_);
    if (end == std::string::npos && used_ == buffer_.size()) return std::nullopt;

    std::string_view line = std::string_view(buffer_).substr(used_, end - used_);
    used_ = std::min(buffer_.size(), used_ + line.size() + 1);
    if (line_end_ != '\0' && line.ends_with('\r')) line.remove_suffix(1);
    if (line.size() > limits::row_bytes)
        bad_input("{}: the row is longer than {} MiB", position(), limits::row_bytes / limits::MiB);
    return line;
}

std::string_view InputFile::peek(std::size_t min_bytes) {
    while (buffer_.size() - used_ < min_bytes && read_more()) {
    }
    return std::string_view(buffer_).substr(used_);
}

std::string InputFile::position() const {
    return fmt::format("{}, {} {}", name_, line_end_ == '\0' ? "item" : "line", line_number_);
}

} // namespace peergrid
