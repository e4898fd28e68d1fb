// File descriptors and whole files. Failures throw std::system_error, naming the path if known.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sys/types.h>

namespace peergrid {

namespace fs = std::filesystem;

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() { close(); }

    [[nodiscard]] int get() const { return fd_; }
    [[nodiscard]] int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }
    void close() noexcept;

private:
    int fd_ = -1;
};

[[noreturn]] void throw_errno(std::string_view what);

/// Passes on the result of a system call, unless it says that the call failed.
template <class Result>
Result checked(Result result, std::string_view what) {
    if (result < 0) throw_errno(what);
    return result;
}

/// Always with O_CLOEXEC.
[[nodiscard]] Fd open_file(const fs::path& path, int flags, mode_t mode = 0600);
/// One that is in no folder. The name shows only in /proc.
[[nodiscard]] Fd memory_file(const char* name);
[[nodiscard]] std::pair<Fd, Fd> socket_pair();
/// The end to read from comes first.
[[nodiscard]] std::pair<Fd, Fd> make_pipe();

/// Also waits if `fd` is non-blocking.
void write_all(int fd, std::string_view bytes);
/// Throws the errors that a network file system reports only at `close`. `fd` stays open.
void check_close(int fd, std::string_view what);
void write_at(int fd, std::string_view bytes, std::size_t offset);
/// Fewer bytes only at the end of the file.
[[nodiscard]] std::string read_at(int fd, std::size_t offset, std::size_t size);
/// The same, into a string that may have room already.
void read_at(int fd, std::size_t offset, std::size_t size, std::string& bytes);
/// 0 if it has none, as a pipe.
[[nodiscard]] std::size_t size_of(int fd);
/// Until the end, or `most` bytes. Works on pipes too.
[[nodiscard]] std::string read_up_to(int fd, std::size_t most);
[[nodiscard]] std::string read_file(const fs::path& path, std::size_t most);
/// For the kernel's small files, which come and go. Empty if it cannot be read.
[[nodiscard]] std::string read_setting(const fs::path& path);
/// Returns whether the kernel took it.
bool write_setting(const fs::path& path, std::string_view value);

/// For files that must outlive any idle period. systemd-tmpfiles never ages a file with the sticky
/// bit, as the XDG Base Directory Specification describes.
inline constexpr mode_t state_file_mode = 01600;

/// The device and inode at `path`; zeros if there is no such file.
using FileId = std::pair<dev_t, ino_t>;
[[nodiscard]] FileId get_file_id(const fs::path& path);

struct WriteOptions {
    bool sync = true;
    bool replace = true;
    mode_t mode = 0600;
};
/// The file is whole or absent, even after a crash. Returns false if it exists and must stay.
bool write_file(const fs::path& path, std::string_view bytes, WriteOptions options = {});
void sync_folder(const fs::path& folder);
/// Creates the missing folders, for this user alone.
void make_folders(const fs::path& path, bool sync = false);
/// Removes what a folder holds, whatever modes a task gave it. Returns whether all is gone.
bool empty_folder(const fs::path& folder) noexcept;
/// The same, and then the folder.
void remove_folder(const fs::path& folder) noexcept;

/// A new folder that is removed with all it holds.
class TempFolder {
public:
    explicit TempFolder(const fs::path& parent = fs::temp_directory_path());
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();
    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

} // namespace peergrid
