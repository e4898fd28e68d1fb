#include "files/listing.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

constexpr std::int64_t second = 1'000'000'000;

// Smaller holes, and those past the limit, travel as zeros.
void find_holes(int file, Entry& entry) {
    constexpr std::size_t max_hole_count = 4096;
    constexpr std::uint64_t unit = limits::chunk_bytes;
    for (off_t begin = 0; (begin = lseek(file, begin, SEEK_HOLE)) >= 0 &&
                          std::cmp_less(begin, entry.size) &&
                          entry.holes.ranges().size() < max_hole_count;) {
        entry.is_sparse = true;
        const off_t data = lseek(file, begin, SEEK_DATA);
        if (data < 0 && errno != ENXIO) throw_errno(entry.path);
        const TaskRange hole{(static_cast<std::uint64_t>(begin) + unit - 1) / unit * unit,
                             data < 0 ? entry.size
                                      : static_cast<std::uint64_t>(data) / unit * unit};
        if (!hole.empty() && entry.size >= unit) entry.holes.add(hole);
        if (data <= begin) return;
        begin = data;
    }
}

class Lister {
public:
    Lister(const fs::path& root, ListOptions options) : root_(root), options_(options) {}

    void add(int parent, const std::string& name, const std::string& path, int flags) {
        if (listing.size() == limits::files_per_bundle)
            bad_input("there are more than {} files; pack them into an archive",
                      limits::files_per_bundle);
        if (path.size() > limits::path_bytes)
            bad_input("{:.100}...: the path is over {} bytes", path, limits::path_bytes);
        struct stat info{};
        checked(fstatat(parent, name.c_str(), &info, flags), path);
        // The setuid and setgid bits never leave a machine.
        Listed listed{{.mode = static_cast<std::uint16_t>(info.st_mode & 01777), .path = path},
                      Identity::of(info)};
        listed.entry.modification_nanos = listed.identity.modified;
        if (S_ISDIR(info.st_mode)) {
            listed.entry.kind = Entry::Kind::folder;
        } else if (S_ISLNK(info.st_mode)) {
            listed.entry.kind = Entry::Kind::link;
            listed.target = fs::read_symlink(root_ / path);
            listed.entry.size = listed.target.size();
        } else if (S_ISFIFO(info.st_mode)) {
            listed.entry.kind = Entry::Kind::fifo;
        } else {
            listed.is_special = !S_ISREG(info.st_mode);
            listed.has_several_names = info.st_nlink > 1;
            listed.entry.size = listed.identity.size;
        }
        const mode_t needed = S_ISDIR(info.st_mode) ? S_IRWXU : S_IRUSR;
        if (options_.makes_readable && (info.st_mode & needed) != needed) {
            checked(fchmodat(parent, name.c_str(), info.st_mode | needed, 0), path);
            checked(fstatat(parent, name.c_str(), &info, flags), path);
            listed.identity = Identity::of(info);
        }
        if (S_ISREG(info.st_mode) && info.st_blocks * S_BLKSIZE < info.st_size)
            find_holes(Fd(checked(openat(parent, name.c_str(), O_RDONLY | O_CLOEXEC), path)).get(),
                       listed.entry);
        if (!path.empty()) listing.push_back(std::move(listed));
        if (S_ISDIR(info.st_mode) && options_.is_recursive) add_children(parent, name, path);
    }

    Listing listing;

private:
    void add_children(int parent, const std::string& name, const std::string& path) {
        const std::unique_ptr<DIR, int (*)(DIR*)> folder(
            fdopendir(
                checked(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path)),
            closedir);
        if (!folder) throw_errno(path);
        std::vector<std::string> names;
        for (const dirent* child = nullptr; errno = 0, (child = readdir(folder.get())) != nullptr;)
            if (is_plain_path(child->d_name)) names.emplace_back(child->d_name);
        if (errno != 0) throw_errno(path);
        std::ranges::sort(names);
        for (const std::string& child : names)
            add(dirfd(folder.get()), child, path.empty() ? child : path + '/' + child,
                AT_SYMLINK_NOFOLLOW);
    }

    const fs::path& root_;
    ListOptions options_;
};

} // namespace

Identity Identity::of(const struct stat& info) {
    const auto to_nanos = [](const timespec& time) {
        constexpr std::int64_t max_seconds = INT64_MAX / second - 3; // in the year 2262
        return std::clamp<std::int64_t>(time.tv_sec, -max_seconds, max_seconds) * second +
               time.tv_nsec;
    };
    return {info.st_dev, info.st_ino, static_cast<std::uint64_t>(info.st_size),
            to_nanos(info.st_mtim), to_nanos(info.st_ctim)};
}

bool Identity::is_settled() const {
    const std::int64_t now =
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    const std::int64_t step = changed % second == 0 ? 2 * second : second / 50;
    return std::max(modified, changed) + step < now;
}

Listing list_tree(const fs::path& root, const std::string& path, ListOptions options) {
    Lister lister(root, options);
    lister.add(AT_FDCWD, root / path, path, options.follows_link ? 0 : AT_SYMLINK_NOFOLLOW);
    return std::move(lister.listing);
}

bool has_reliable_times(int file) {
    constexpr std::uint32_t zfs = 0x2FC12FC1;
    constexpr std::uint32_t lustre = 0x0BD00BD0;
    constexpr std::uint32_t gpfs = 0x47504653;
    constexpr std::array<std::uint32_t, 9> types{EXT4_SUPER_MAGIC,
                                                 XFS_SUPER_MAGIC,
                                                 BTRFS_SUPER_MAGIC,
                                                 F2FS_SUPER_MAGIC,
                                                 NFS_SUPER_MAGIC,
                                                 CEPH_SUPER_MAGIC,
                                                 zfs,
                                                 lustre,
                                                 gpfs};
    struct statfs info{};
    return fstatfs(file, &info) == 0 &&
           std::ranges::contains(types, static_cast<std::uint32_t>(info.f_type));
}

bool is_plain_path(std::string_view path) {
    if (path.contains('/')) return std::ranges::all_of(split(path, '/'), is_plain_path);
    return !path.empty() && path != "." && path != ".." && !path.contains('\0');
}

bool stays_inside(const Listed& link, const fs::path& root, const std::string& folder) {
    const auto is_below = [](const fs::path& path, const fs::path& top) {
        const fs::path rest = path.lexically_normal().lexically_relative(top);
        return !rest.empty() && *rest.begin() != "..";
    };
    const fs::path leads_to = fs::path(link.entry.path).parent_path() / link.target;
    std::error_code loops;
    const fs::path really = fs::weakly_canonical(root / leads_to, loops);
    return leads_to.is_relative() && is_below(leads_to, folder.empty() ? "." : folder) && !loops &&
           is_below(really, fs::canonical(root / folder));
}

} // namespace peergrid
