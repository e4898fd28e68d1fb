#include "os/file.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace peergrid {
namespace {

template <class Call>
std::size_t transfer(std::string_view what, Call call) {
    ssize_t count = 0;
    do {
        count = call();
    } while (count < 0 && errno == EINTR);
    return static_cast<std::size_t>(checked(count, what));
}

void open_up(const fs::path& folder) {
    std::error_code ignored;
    fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
}

} // namespace

void Fd::close() noexcept {
    if (fd_ >= 0) ::close(release());
}

void throw_errno(std::string_view what) {
    const int code = errno;
    throw std::system_error(code, std::generic_category(), std::string(what));
}

Fd open_file(const fs::path& path, int flags, mode_t mode) {
    return Fd(checked(open(path.c_str(), flags | O_CLOEXEC, mode), path.native()));
}

Fd memory_file(const char* name) {
    return Fd(checked(memfd_create(name, MFD_CLOEXEC), "memfd_create"));
}

std::pair<Fd, Fd> socket_pair() {
    std::array<int, 2> fds{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()), "socketpair");
    return {Fd(fds[0]), Fd(fds[1])};
}

std::pair<Fd, Fd> make_pipe() {
    std::array<int, 2> fds{};
    checked(pipe2(fds.data(), O_CLOEXEC), "pipe");
    return {Fd(fds[0]), Fd(fds[1])};
}

void write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = write(fd, bytes.data(), bytes.size());
        if (count >= 0)
            bytes.remove_prefix(static_cast<std::size_t>(count));
        else if (pollfd writable{fd, POLLOUT, 0}; errno == EAGAIN)
            poll(&writable, 1, -1);
        else if (errno != EINTR)
            throw_errno("write");
    }
}

// The kernel flushes a file at the close of each of its descriptors.
void check_close(int fd, std::string_view what) {
    checked(close(checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), what)), what);
}

void write_at(int fd, std::string_view bytes, std::size_t offset) {
    for (std::size_t done = 0; done < bytes.size();)
        done += transfer("write", [&] {
            return pwrite(fd, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        });
}

std::string read_at(int fd, std::size_t offset, std::size_t size) {
    std::string bytes;
    read_at(fd, offset, size, bytes);
    return bytes;
}

void read_at(int fd, std::size_t offset, std::size_t size, std::string& bytes) {
    bytes.resize(size);
    std::size_t done = 0;
    for (std::size_t count = 1; done < size && count > 0; done += count)
        count = transfer("read", [&] {
            return pread(fd, &bytes[done], size - done, static_cast<off_t>(offset + done));
        });
    bytes.resize(done);
}

std::size_t size_of(int fd) {
    return static_cast<std::size_t>(std::max<off_t>(lseek(fd, 0, SEEK_END), 0));
}

std::string read_up_to(int fd, std::size_t most) {
    std::string bytes;
    std::array<char, 65536> buffer; // NOLINT(*-member-init): read fills it
    while (bytes.size() < most) {
        const std::size_t count = transfer("read", [&] {
            return read(fd, buffer.data(), std::min(buffer.size(), most - bytes.size()));
        });
        if (count == 0) break;
        bytes.append(buffer.data(), count);
    }
    return bytes;
}

std::string read_file(const fs::path& path, std::size_t most) {
    return read_up_to(open_file(path, O_RDONLY).get(), most);
}

std::string read_setting(const fs::path& path) {
    constexpr std::size_t most = 1 << 24;
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    try {
        return file ? read_up_to(file.get(), most) : "";
    } catch (const std::system_error&) {
        return {};
    }
}

bool write_setting(const fs::path& path, std::string_view value) {
    const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return file && write(file.get(), value.data(), value.size()) == std::ssize(value);
}

FileId get_file_id(const fs::path& path) {
    struct stat info{};
    return stat(path.c_str(), &info) == 0 ? FileId{info.st_dev, info.st_ino} : FileId{};
}

bool write_file(const fs::path& path, std::string_view bytes, WriteOptions options) {
    std::string draft = path.native() + ".XXXXXX";
    bool written = true;
    Fd file(checked(mkostemp(draft.data(), O_CLOEXEC), path.native()));
    try {
        checked(fchmod(file.get(), options.mode), path.native());
        write_all(file.get(), bytes);
        if (options.sync) checked(fsync(file.get()), path.native());
        check_close(file.get(), path.native());
        file.close();
        if (options.replace) {
            checked(rename(draft.c_str(), path.c_str()), path.native());
        } else {
            written = link(draft.c_str(), path.c_str()) == 0;
            if (!written && errno != EEXIST) throw_errno(path.native());
            unlink(draft.c_str());
        }
    } catch (const std::system_error&) {
        unlink(draft.c_str());
        throw;
    }
    if (options.sync) sync_folder(fs::absolute(path).parent_path());
    return written;
}

void sync_folder(const fs::path& folder) {
    checked(fsync(open_file(folder, O_RDONLY | O_DIRECTORY).get()), folder.native());
}

void make_folders(const fs::path& path, bool sync) {
    if (fs::is_directory(path)) return;
    const fs::path parent = fs::absolute(path).parent_path();
    make_folders(parent, sync);
    if (mkdir(path.c_str(), 0700) != 0 && (errno != EEXIST || !fs::is_directory(path)))
        throw_errno(path.native());
    if (sync) sync_folder(parent);
}

bool empty_folder(const fs::path& folder) noexcept {
    try {
        open_up(folder);
        for (const auto& entry : fs::directory_iterator(folder)) {
            if (fs::is_directory(entry.symlink_status())) empty_folder(entry.path());
            fs::remove(entry.path());
        }
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

void remove_folder(const fs::path& folder) noexcept {
    empty_folder(folder);
    rmdir(folder.c_str());
}

TempFolder::TempFolder(const fs::path& parent) {
    std::string name = fs::absolute(parent / "peergrid-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) throw_errno("making a folder in " + parent.native());
    path_ = name;
}

TempFolder::~TempFolder() {
    remove_folder(path_);
}

} // namespace peergrid
