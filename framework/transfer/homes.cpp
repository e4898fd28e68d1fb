#include "transfer/homes.hpp"

#include <algorithm>
#include <cstring>

namespace peergrid {
namespace {

std::uint64_t score(const ChunkHash& hash, PeerId cache) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, hash.data(), std::min(hash.size(), sizeof bits));
    return scramble(bits ^ raw(cache));
}

} // namespace

void reach_caches(Mesh& mesh) {
    for (const auto& [id, contact] : mesh.contacts())
        if (contact.member.roles.has(Role::cache)) mesh.reach(id);
}

ChunkRule chunk_rule(const Mesh& mesh) {
    const Member* lead = mesh.serving_lead();
    return lead != nullptr ? lead->chunk_rule : ChunkRule{};
}

bool accepts_chunks(const Member& cache, const ChunkRule& rule) {
    return cache.keeps(Role::cache) && (!cache.disk_is_full || rule.uses_full_caches);
}

std::vector<const Member*> caches_for(const Mesh& mesh, const ChunkHash& hash) {
    std::vector<const Member*> caches;
    if (mesh.self().roles.has(Role::cache)) caches.push_back(&mesh.self());
    for (const auto& [id, contact] : mesh.contacts())
        if (!contact.lost() && !contact.written_off && contact.member.roles.has(Role::cache))
            caches.push_back(&contact.member);
    const ChunkRule rule = chunk_rule(mesh);
    std::ranges::sort(caches, std::greater{}, [&](const Member* cache) {
        return std::pair(accepts_chunks(*cache, rule), score(hash, cache->id));
    });
    const auto elsewhere = std::ranges::find_if(caches, [&](const Member* cache) {
        return accepts_chunks(*cache, rule) && cache->host_id != caches.front()->host_id;
    });
    if (elsewhere != caches.end()) std::rotate(caches.begin() + 1, elsewhere, elsewhere + 1);
    return caches;
}

LinkId cache_session(const Mesh& mesh, PeerId id) {
    const Member* member = mesh.linked(id);
    return member != nullptr && member->roles.has(Role::cache) ? mesh.session(id) : LinkId::none;
}

std::vector<PeerId> list_unreachable_caches(const Mesh& mesh) {
    std::vector<PeerId> caches;
    for (const auto& [id, contact] : mesh.contacts())
        // Also one that was last heard to be leaving: it may have been promoted again.
        if (contact.wanted && contact.lost() && contact.member.roles.has(Role::cache))
            caches.push_back(id);
    return caches;
}

} // namespace peergrid
