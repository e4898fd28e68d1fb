// A cache's store, with the changes that are gathering for its next commit.
#pragma once

#include <set>

#include "core/disk.hpp"

namespace peergrid {

class Shelf {
public:
    using Sealed = std::shared_ptr<const std::string>;

    explicit Shelf(std::unique_ptr<ChunkStore> store) : store_(std::move(store)) {}

    [[nodiscard]] ChunkStore& store() { return *store_; }
    /// `sealed` may be null, for a chunk that is there. `done` is called once all is synced.
    void keep(const Pin& pin, Sealed sealed, std::function<void()> done);
    void unpin(const Pin& pin) { next().unpinned.push_back(pin); }
    void release(const JobId& holder) { releasing_.insert(holder); }
    void discard(const ChunkHash& hash, std::function<void()> done);
    void read(const ChunkHash& hash, ChunkStore::ReadDone done);

    [[nodiscard]] bool is_committing() const { return is_committing_; }

    /// These two throw DiskError once a write has failed, or the disk hangs.
    void commit();
    void on_tick();

private:
    [[nodiscard]] ChunkStore::Changes& next() { return next_ ? *next_ : next_.emplace(); }

    void release_a_page();

    std::unique_ptr<ChunkStore> store_;
    std::set<JobId> releasing_;
    std::optional<ChunkStore::Changes> next_;
    std::vector<std::function<void()>> waiting_;
    bool is_committing_ = false;
    std::size_t reads_ = 0;
    Duration commit_time_{};
    Duration read_time_{};
    std::int64_t tick_count_ = 0;
    std::string error_;
};

} // namespace peergrid
