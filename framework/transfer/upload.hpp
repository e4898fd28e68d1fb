// Makes chunks safe for one holder. Each goes to one cache, which answers once its copies are
// synced; if that cache fails, to another. If it cannot reach other caches, the writer sends the
// further copies itself.
#pragma once

#include "transfer/pusher.hpp"

namespace peergrid {

class Upload : Pinned {
public:
    Upload(Mesh& mesh, Pusher& pusher, JobId holder)
        : mesh_(mesh), pusher_(pusher), holder_(std::move(holder)) {}

    [[nodiscard]] bool has_room() const;
    void add(Chunk chunk);
    /// Call before the pusher's own `settle`.
    void settle();

    /// All that was added.
    [[nodiscard]] bool is_safe() const { return unsafe_.empty() && error_.empty(); }
    [[nodiscard]] std::uint64_t safe_bytes() const { return safe_bytes_; }
    /// Whether some chunk had no cache to go to at the last `settle`.
    [[nodiscard]] bool is_blocked() const { return !unoffered_.empty(); }
    /// Once set, the upload has failed.
    [[nodiscard]] const std::string& error() const { return error_; }
    /// Whether that is the fault of the bytes' source, and not of the grid.
    [[nodiscard]] bool source_failed() const { return source_failed_; }

private:
    struct Unsafe {
        Chunk chunk;
        std::size_t held_bytes = 0;
        bool is_sealed = false;
        Pusher::Handle push;
        std::vector<PeerId> replicas; ///< Known only after an `under_replicated` answer.
    };

    void supply(Unsafe& unsafe, const Pusher::Send& send);
    /// Returns false if no suitable cache is connected.
    [[nodiscard]] bool offer_chunk(const ChunkHash& hash);
    void on_done(const ChunkHash& hash, PeerId cache, Pusher::Outcome outcome,
                 const std::string& why);
    void finish_chunk(const ChunkHash& hash);

    Mesh& mesh_;
    Pusher& pusher_;
    JobId holder_;
    std::map<ChunkHash, Unsafe> unsafe_;
    std::vector<ChunkHash> unoffered_;
    std::size_t held_bytes_ = 0;
    std::uint64_t safe_bytes_ = 0;
    std::string error_;
    bool source_failed_ = false;
};

} // namespace peergrid
