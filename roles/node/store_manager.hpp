// Opens and deletes the stores of a peer's roles off the event loop, since an integrity check and a
// replay take as long as the store is large.
#pragma once

#include <expected>
#include <map>

#include "core/disk.hpp"

namespace peergrid {

class FactLog;

/// The one that the role uses is set.
struct OpenedStore {
    OpenedStore();
    OpenedStore(OpenedStore&&) noexcept;
    OpenedStore& operator=(OpenedStore&&) noexcept;
    ~OpenedStore();

    std::unique_ptr<FactLog> log;
    std::unique_ptr<ChunkStore> chunks;
};

class StoreManager : Pinned {
public:
    using Result = std::expected<OpenedStore, DiskError>;

    StoreManager(Disk& disk, Ambient& ambient) : disk_(disk), ambient_(ambient) {}

    [[nodiscard]] static bool has_store(Role role) {
        return role == Role::scheduler || role == Role::cache;
    }
    /// Blocks, so it is only for a peer that has not begun to serve.
    [[nodiscard]] Result open_now(Role role);
    void open(Role role, std::function<void(Result)> done);
    void delete_store(Role role);
    void set_damaged_log_aside();

    [[nodiscard]] bool is_opening(Role role) const { return opening_since_.contains(role); }
    /// Whether an open has taken so long that the disk may hang.
    [[nodiscard]] bool is_overdue() const;
    [[nodiscard]] bool is_busy() const { return pending_count_ > 0; }

private:
    void run(Role role, std::function<void()> work, std::function<void()> done);

    Disk& disk_;
    Ambient& ambient_;
    std::map<Role, Time> opening_since_;
    std::size_t pending_count_ = 0;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

} // namespace peergrid
