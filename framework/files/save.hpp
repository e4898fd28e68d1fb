// Results, in a user's directory. A file there is whole or absent, and is never replaced.
#pragma once

#include "files/bundle_reader.hpp"
#include "files/sync_batch.hpp"

namespace peergrid {

struct Saved {
    std::uint64_t files = 0;
    std::vector<std::string> differing; ///< Were there already, and have been left as they were.
};

/// Into `root`/`directory`, which is created; `directory` is a plain path or empty. `key` names the
/// bundle, so that a later call can resume a large file that this one did not finish.
[[nodiscard]] Saved save_bundle(ByteSource& bundle, const std::string& key, const fs::path& root,
                                const std::string& directory, SyncBatch& unsynced);

} // namespace peergrid
