// Stores code and data by content hash. The caches themselves keep each chunk on its homes and know
// who has pinned it; the lead only tells them which holders are forgotten. Any call may throw
// DiskError, after which the cache must be destroyed.
#pragma once

#include "cache/receiver.hpp"
#include "cache/repairer.hpp"

namespace peergrid {

class Cache final : public Actor {
public:
    Cache(Mesh& mesh, Disk& disk, std::unique_ptr<ChunkStore> store);

    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    /// It is leaving, and caches that stay have synced all that it holds.
    [[nodiscard]] bool has_handed_over() const { return was_leaving_ && repairer_.is_complete(); }
    /// Whether no live peer could take what it holds.
    [[nodiscard]] bool has_no_heir() const { return chunk_rule(mesh_).copies == 0; }

private:
    struct Request {
        PeerId from;
        std::uint64_t id;
        ChunkHash hash;
    };

    void serve();
    void audit();
    void tell_lead(const std::vector<JobId>& holders, bool are_active);

    Mesh& mesh_;
    Shelf shelf_;
    Spreader spreader_{mesh_, shelf_};
    Receiver receiver_;
    Repairer repairer_{mesh_, shelf_, spreader_};
    bool was_leaving_ = false;

    std::list<Request> requests_;
    std::size_t reads_ = 0;

    std::pair<LinkId, std::uint64_t> lead_; // its link and epoch
    std::optional<JobId> audit_cursor_;
    Time next_audit_;
    Time next_active_audit_;
};

} // namespace peergrid
