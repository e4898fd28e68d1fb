#include "transfer/download.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

void Download::append(const Blob& blob) {
    Run run{Run::Kind::bytes, blob.bytes};
    if (blob.is_stored()) run = {blob.is_indexed ? Run::Kind::indexes : Run::Kind::chunks};
    for (const ChunkHash& hash : blob.chunks) run.data += hash;
    if (!run.data.empty()) runs_.push_back(std::move(run));
}

std::optional<std::string> Download::pop() {
    if (window_.empty() || !window_.front().bytes) return std::nullopt;
    std::optional<std::string> bytes = std::move(window_.front().bytes);
    window_.pop_front();
    settle();
    return bytes;
}

std::optional<ChunkHash> Download::next_hash() const {
    if (window_.empty() || window_.front().is_index) return std::nullopt;
    return window_.front().hash;
}

void Download::settle() {
    // What follows an index waits until the chunks that it names have taken its place.
    while (!runs_.empty() && window_.size() < limits::download_window_chunks &&
           (window_.empty() || !window_.back().is_index)) {
        Run& run = runs_.front();
        if (run.kind == Run::Kind::bytes)
            window_.push_back({.bytes = std::exchange(run.data, {})});
        else
            window_.push_back(
                {run.data.substr(std::exchange(run.used, run.used + hash_bytes), hash_bytes),
                 run.kind == Run::Kind::indexes});
        if (run.used >= run.data.size()) runs_.pop_front();
    }
    for (Piece& piece : window_)
        if (!piece.bytes && piece.asked == PeerId::none && (!is_paused_ || piece.is_index) &&
            mesh_.now() >= piece.ask_again.value_or(Time{}))
            ask(piece);
}

void Download::ask(Piece& piece) {
    reach_caches(mesh_);
    std::vector<const Member*> caches = caches_for(mesh_, piece.hash);
    // Of its two homes the nearer; between equals, half of the readers take each.
    const auto nearness = [&](const Member* cache) {
        return std::pair(cache == &mesh_.self(), cache->host_id == mesh_.self().host_id);
    };
    if (caches.size() > 1 &&
        (nearness(caches[0]) == nearness(caches[1]) ? (raw(mesh_.self().id) & 2) != 0
                                                    : nearness(caches[0]) < nearness(caches[1])))
        std::swap(caches[0], caches[1]);

    std::erase_if(caches, [&](const Member* cache) { return piece.tried.contains(cache->id); });
    const auto linked = std::ranges::find_if(
        caches, [&](const Member* cache) { return mesh_.linked(cache->id) != nullptr; });
    if (caches.empty()) {
        piece.tried.clear();
        piece.ask_again = mesh_.now() + limits::chunk_retry;
    }
    if (linked == caches.end()) return;
    piece.asked = (*linked)->id;
    piece.session = mesh_.session(piece.asked);
    piece.request = mesh_.ambient().random();
    Outgoing message;
    message->initGetChunk().setId(piece.request);
    message->getGetChunk().setHash(as_data(piece.hash));
    mesh_.send(piece.asked, message);
}

void Download::on_chunk(PeerId from, wire::Chunk::Reader chunk) {
    const auto piece = std::ranges::find(window_, chunk.getId(), &Piece::request);
    if (piece == window_.end() || piece->asked != from) return;
    piece->asked = PeerId::none;
    piece->tried.insert(from);
    piece->bytes = unseal(view(chunk.getSealed()), piece->hash);
    if (!piece->bytes && chunk.getSealed().size() > 0) {
        Outgoing message;
        message->setCorrupt(as_data(piece->hash));
        mesh_.send(from, message);
    }
    if (piece->bytes && piece->is_index) {
        if (!piece->bytes->empty()) runs_.push_front({Run::Kind::chunks, std::move(*piece->bytes)});
        window_.erase(piece);
    }
}

void Download::on_change() {
    for (Piece& piece : window_) {
        if (cache_session(mesh_, piece.asked) != piece.session) piece.asked = PeerId::none;
        if (piece.ask_again) piece.ask_again = mesh_.now();
    }
}

void Download::on_tick() {
    const bool is_stuck = !window_.empty() && !window_.front().bytes && window_.front().ask_again;
    stuck_for_ = is_stuck ? stuck_for_ + limits::tick : Duration{};
}

bool Download::misses_a_cache() const {
    return mesh_.linked(Role::cache).empty() ||
           std::ranges::any_of(mesh_.contacts(), [](const auto& entry) {
               return entry.second.member.roles.has(Role::cache) && !entry.second.linked();
           });
}

std::string Download::why_stuck() const {
    for (const PeerId id : list_unreachable_caches(mesh_))
        if (const Contact& cache = *mesh_.contact(id); !cache.written_off)
            return "no cache that can be reached has it; there is no connection to the cache " +
                   describe_with_address(cache.member);
    return misses_a_cache()
               ? "no cache that can be reached has it; `peergrid peers` lists the lost ones"
               : "every copy of it is lost or damaged";
}

} // namespace peergrid
