// Fetched files that may not be on disk yet. Syncing many at once costs little more than one.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "os/file.hpp"

namespace peergrid {

class SyncBatch {
public:
    /// May call `sync`. If its sync fails, a file that `is_new` is
    /// removed, so that it is fetched again.
    void add_file(Fd file, fs::path path, bool is_new);
    /// One in which an entry was created.
    void add_directory(const fs::path& path) { directories_.insert(path); }
    /// Throws Error for the first file or directory that cannot be written.
    void sync();

private:
    struct File {
        Fd descriptor;
        fs::path path;
        bool is_new = false;
    };

    /// Returns the device if all of its file system is now on disk.
    [[nodiscard]] std::optional<dev_t> try_sync_file_system();

    bool is_file_system_busy_ = false;
    std::vector<File> files_;
    std::set<fs::path> directories_;
};

} // namespace peergrid
