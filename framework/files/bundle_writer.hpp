// Turns files into a bundle. A large file has chunks of its own, and small ones share chunks that
// end where their names say, so a change to one file leaves the other chunks as they were.
#pragma once

#include "files/hash_memory.hpp"

namespace peergrid {

/// Throws std::exception if a file cannot be read, or is not as it was listed.
void write_bundle(const fs::path& root, Listing listing, BlobWriter& to, HashMemory& hashes);
/// A little more than what that would write.
[[nodiscard]] std::uint64_t bundle_size(const Listing& listing);

} // namespace peergrid
