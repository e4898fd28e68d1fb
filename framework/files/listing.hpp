// Files and folders as they are on a disk at one moment. Failures throw std::exception, naming the
// path.
#pragma once

#include <vector>

#include <sys/stat.h>

#include "core/blob.hpp"
#include "os/file.hpp"

namespace peergrid {

/// While it stays the same, so do the file's bytes; but see `has_reliable_times`.
struct Identity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modified = 0; ///< Nanoseconds, as is `changed`.
    std::int64_t changed = 0;

    [[nodiscard]] static Identity of(const struct stat& info);
    /// File times are coarse: a file that was changed just now could change again and keep them.
    [[nodiscard]] bool is_settled() const;
    bool operator==(const Identity&) const = default;
};

struct Listed {
    Entry entry;
    Identity identity;
    std::string target;      ///< Of a link.
    bool is_special = false; ///< A socket or a device.
    bool has_several_names = false;
    std::string source; ///< Where a file's bytes are, if not at `entry.path`.
};
using Listing = std::vector<Listed>;

struct ListOptions {
    bool makes_readable =
        false;                ///< Changes modes where that is needed. The listing has the old ones.
    bool follows_link = true; ///< If `path` itself is a symbolic link.
    bool is_recursive = true;
};

/// `root`/`path` and all below it: by name, and directories before their contents. An empty path
/// lists only what is below.
[[nodiscard]] Listing list_tree(const fs::path& root, const std::string& path = {},
                                ListOptions options = {});

/// Whether every change to a file on that file system shows in its Identity. On tmpfs, among
/// others, a write through `mmap` does not.
[[nodiscard]] bool has_reliable_times(int file);

/// Whether a path is relative, and has no "..", no "." and no empty part.
[[nodiscard]] bool is_plain_path(std::string_view path);
/// Whether a link is relative and leads to something below `root`/`folder`, by whatever other
/// links.
[[nodiscard]] bool stays_inside(const Listed& link, const fs::path& root,
                                const std::string& folder = {});

} // namespace peergrid
