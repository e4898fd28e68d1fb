// A SQLite VFS that remembers what each file held when it was last synced. `kill -9` keeps the page
// cache, so this is how a test sees what a power cut would leave.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include <sqlite3.h>

#include "os/file.hpp"

namespace peergrid {

class LossyVfs {
public:
    static constexpr const char* name = "lossy";

    static LossyVfs& instance() {
        static LossyVfs vfs;
        return vfs;
    }

    /// Writes the files of `from` into `to`, as they were last synced.
    void copy_synced(const fs::path& from, const fs::path& to) {
        const std::lock_guard lock(mutex_);
        for (const auto& [path, bytes] : std::map(synced_))
            if (path.parent_path() == from)
                write_file(to / path.filename(), synced_[to / path.filename()] = bytes,
                           {.sync = false});
    }

    /// While set, a sync fails and makes nothing last.
    std::atomic<bool> fails = false;

private:
    LossyVfs() : real_(sqlite3_vfs_find("unix-excl")), vfs_(*real_) {
        vfs_.zName = name;
        vfs_.xOpen = open;
        vfs_.xDelete = remove;
        sqlite3_vfs_register(&vfs_, 0);
    }

    static int open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags,
                    int* out) {
        LossyVfs& self = instance();
        const int code = self.real_->xOpen(self.real_, path, file, flags, out);
        if (code != SQLITE_OK || path == nullptr) return code;
        const std::lock_guard lock(self.mutex_);
        sqlite3_io_methods& methods =
            self.methods_.try_emplace(file->pMethods, *file->pMethods).first->second;
        methods.xSync = sync;
        file->pMethods = &methods;
        self.paths_[file] = path;
        return code;
    }

    static int remove(sqlite3_vfs* /*vfs*/, const char* path, int sync_folder) {
        LossyVfs& self = instance();
        const std::lock_guard lock(self.mutex_);
        self.synced_.erase(path);
        return self.real_->xDelete(self.real_, path, sync_folder);
    }

    static int sync(sqlite3_file* file, int /*flags*/) {
        LossyVfs& self = instance();
        if (self.fails) return SQLITE_IOERR_FSYNC;
        sqlite3_int64 size = 0;
        file->pMethods->xFileSize(file, &size);
        std::string bytes(static_cast<std::size_t>(size), '\0');
        file->pMethods->xRead(file, bytes.data(), static_cast<int>(size), 0);
        const std::lock_guard lock(self.mutex_);
        self.synced_[self.paths_.at(file)] = std::move(bytes);
        return SQLITE_OK;
    }

    sqlite3_vfs* real_;
    sqlite3_vfs vfs_;
    std::mutex mutex_;
    std::map<const sqlite3_io_methods*, sqlite3_io_methods> methods_;
    std::map<sqlite3_file*, fs::path> paths_;
    std::map<fs::path, std::string> synced_;
};

} // namespace peergrid
