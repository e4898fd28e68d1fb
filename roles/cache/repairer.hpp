// Walks a cache's pins when the caches change, and now and then: puts each chunk on its homes,
// gives up those that belong elsewhere, and fetches again those that are missing or damaged here.
#pragma once

#include "cache/spreader.hpp"
#include "transfer/download.hpp"

namespace peergrid {

class Repairer {
public:
    Repairer(Mesh& mesh, Shelf& shelf, Spreader& spreader);

    /// Reads the chunk, and replaces it if it is pinned and not sound.
    void examine(const ChunkHash& hash);
    void on_chunk(PeerId from, wire::Chunk::Reader chunk);
    void on_change();
    void on_tick();
    void settle();

    /// Whether a whole walk since the last change of caches has put every chunk on its homes.
    [[nodiscard]] bool is_complete() const {
        return !cursor_ && spreads_.empty() && !is_due_ && !was_refused_;
    }

private:
    void walk();
    void restore();

    Mesh& mesh_;
    Shelf& shelf_;
    Spreader& spreader_;

    std::string caches_; // a digest of what decides the homes
    bool is_due_ = true;
    bool has_changed_ = false;
    bool was_refused_ = false;
    std::optional<Pin> cursor_;
    std::list<Spreader::Handle> spreads_;
    Time last_walked_;
    Duration rest_after_refusal_{};

    std::optional<Pin> scrub_cursor_;
    Time next_scrub_;

    std::set<ChunkHash> suspects_;
    std::optional<Pin> restoring_;
    std::optional<Download> download_;
};

} // namespace peergrid
