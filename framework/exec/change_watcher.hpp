// Tells which paths below a directory may have changed, so that the others need not be looked at.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "os/file.hpp"

namespace peergrid {

class ChangeWatcher {
public:
    /// By path, with whether the name was created, deleted or moved. What is below it then is
    /// unknown too.
    using Changes = std::map<std::string, bool>;

    /// Watches the entries of `root` itself.
    explicit ChangeWatcher(fs::path root);

    /// A file is watched by its inode, and so also for changes through its other names. A write
    /// through `mmap` shows when the mapping ends.
    void watch(const std::string& path, bool is_directory);
    /// Since the last call. Nothing if the kernel has dropped events, or has refused a watch.
    [[nodiscard]] std::optional<Changes> take_changes();

private:
    fs::path root_;
    Fd events_;
    std::unordered_map<int, std::string> paths_; // by watch descriptor
};

/// How many watches the runner with this index may use, from 0. All runners together leave a
/// quarter of the user's inotify limits to other programs.
[[nodiscard]] std::size_t get_max_watch_count(std::size_t runner_index);

} // namespace peergrid
