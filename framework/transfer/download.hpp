// Reads blobs from the caches, in order and a few chunks ahead. Each chunk is checked, and asked of
// every cache, again and again, until one has it.
#pragma once

#include <deque>
#include <set>

#include "core/blob.hpp"
#include "transfer/homes.hpp"

namespace peergrid {

class Download {
public:
    explicit Download(Mesh& mesh) : mesh_(mesh) {}

    void append(const Blob& blob);
    /// The next bytes, if they have come.
    [[nodiscard]] std::optional<std::string> pop();
    [[nodiscard]] bool is_done() const { return window_.empty() && runs_.empty(); }

    /// For a reader that may have the next chunks itself: while paused, only indexes are asked for.
    void set_paused(bool paused) { is_paused_ = paused; }
    /// Empty for bytes that are in no chunk, and nothing while an index is awaited.
    [[nodiscard]] std::optional<ChunkHash> next_hash() const;
    void skip() { window_.pop_front(); }

    void on_chunk(PeerId from, wire::Chunk::Reader chunk);
    void on_change();
    void on_tick();
    void settle();

    /// How long no cache has had the next chunk, counted in ticks.
    [[nodiscard]] Duration stuck_for() const { return stuck_for_; }
    [[nodiscard]] std::string why_stuck() const;
    /// Whether a cache that may have that chunk is out of reach.
    [[nodiscard]] bool misses_a_cache() const;

private:
    struct Piece {
        ChunkHash hash;
        bool is_index = false;
        std::optional<std::string> bytes;
        std::set<PeerId> tried;
        PeerId asked = PeerId::none;
        LinkId session = LinkId::none;
        std::uint64_t request = 0;
        std::optional<Time> ask_again; ///< Set once all caches have been tried.
    };
    /// Hashes back to back, or else bytes that are in no chunk.
    struct Run {
        enum class Kind : std::uint8_t { bytes, chunks, indexes };
        Kind kind = Kind::bytes;
        std::string data;
        std::size_t used = 0;
    };

    void ask(Piece& piece);

    Mesh& mesh_;
    std::deque<Piece> window_;
    std::deque<Run> runs_;
    bool is_paused_ = false;
    Duration stuck_for_{};
};

} // namespace peergrid
