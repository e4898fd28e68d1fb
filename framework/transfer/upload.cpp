#include "transfer/upload.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "group/staffing.hpp"

namespace peergrid {

bool Upload::has_room() const {
    return held_bytes_ < limits::upload_window_bytes &&
           unsafe_.size() < limits::upload_window_chunks;
}

void Upload::add(Chunk chunk) {
    const auto [entry, is_new] = unsafe_.try_emplace(chunk.hash);
    if (!is_new) {
        safe_bytes_ += chunk.size;
        return;
    }
    unoffered_.push_back(chunk.hash);
    held_bytes_ += entry->second.held_bytes = chunk.bytes.size();
    entry->second.chunk = std::move(chunk);
}

void Upload::settle() {
    if (unoffered_.empty() || !error_.empty()) return;
    reach_caches(mesh_);
    std::erase_if(unoffered_, [&](const ChunkHash& hash) { return offer_chunk(hash); });
}

bool Upload::offer_chunk(const ChunkHash& hash) {
    Unsafe& unsafe = unsafe_.at(hash);
    const ChunkRule rule = chunk_rule(mesh_);
    std::vector<const Member*> replicas;
    const Member* target = nullptr;
    for (const Member* cache : caches_for(mesh_, hash)) {
        if (!accepts_chunks(*cache, rule)) break;
        if (mesh_.is_lost_to_lead(cache->id)) continue; // it is across a partition
        if (std::ranges::contains(unsafe.replicas, cache->id))
            replicas.push_back(cache);
        else if (target == nullptr)
            target = cache;
    }
    if (!replicas.empty() && Quorum{rule.copies, rule.hosts}.met_by(replicas)) {
        finish_chunk(hash);
        return true;
    }
    if (target == nullptr || mesh_.linked(target->id) == nullptr) return false;
    unsafe.push = pusher_.push(
        {target->id,
         {holder_, hash},
         true,
         [this, &unsafe](const Pusher::Send& send) { supply(unsafe, send); },
         [this, hash, cache = target->id](Pusher::Outcome outcome, const std::string& why) {
             on_done(hash, cache, outcome, why);
         }});
    return true;
}

void Upload::supply(Unsafe& unsafe, const Pusher::Send& send) {
    if (!unsafe.chunk.read) {
        if (!std::exchange(unsafe.is_sealed, true))
            unsafe.chunk.bytes = seal(std::move(unsafe.chunk.bytes));
        send(unsafe.chunk.bytes);
        return;
    }
    std::string sealed;
    try {
        sealed = seal(unsafe.chunk.read());
    } catch (const std::exception& error) {
        error_ = error.what();
        source_failed_ = true;
    }
    send(sealed);
}

void Upload::on_done(const ChunkHash& hash, PeerId cache, Pusher::Outcome outcome,
                     const std::string& why) {
    using enum Pusher::Outcome;
    if (outcome == under_replicated) unsafe_.at(hash).replicas.push_back(cache);
    if (outcome == refused && error_.empty()) error_ = why;
    if (outcome == interrupted || outcome == under_replicated)
        unoffered_.push_back(hash);
    else
        finish_chunk(hash);
}

void Upload::finish_chunk(const ChunkHash& hash) {
    const auto done = unsafe_.extract(hash);
    held_bytes_ -= done.mapped().held_bytes;
    safe_bytes_ += done.mapped().chunk.size;
}

} // namespace peergrid
