// Which caches a chunk belongs on, by rendezvous hashing: every peer works out the same order, and
// a cache that comes or goes moves only its own share.
#pragma once

#include "group/mesh.hpp"

namespace peergrid {

/// Dials every known cache, and keeps those links.
void reach_caches(Mesh& mesh);
/// The lead's; without one, the strictest.
[[nodiscard]] ChunkRule chunk_rule(const Mesh& mesh);
/// Whether `cache` takes new chunks: it stays, and has free space unless no cache has.
[[nodiscard]] bool accepts_chunks(const Member& cache, const ChunkRule& rule);
/// The caches that have not been given up. First come the chunk's homes, of which the first two are
/// on two hosts where there are two. Those that accept no chunks come last.
[[nodiscard]] std::vector<const Member*> caches_for(const Mesh& mesh, const ChunkHash& hash);
/// The link with a peer for as long as it is a cache; otherwise none.
[[nodiscard]] LinkId cache_session(const Mesh& mesh, PeerId id);

/// The caches that this peer has dialled in vain.
[[nodiscard]] std::vector<PeerId> list_unreachable_caches(const Mesh& mesh);

} // namespace peergrid
