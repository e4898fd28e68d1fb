// The hashes of chunks that have been read before, so that unchanged files need not be again.
// It is only a shortcut: whatever goes wrong with it, the file is read.
#pragma once

#include "files/listing.hpp"

namespace peergrid {

class HashMemory {
public:
    /// With an empty path it remembers nothing.
    explicit HashMemory(fs::path folder = {}) : folder_(std::move(folder)) {}

    [[nodiscard]] bool is_enabled() const { return !folder_.empty(); }
    /// The hashes of its chunks, back to back; or nothing.
    [[nodiscard]] std::string recall(const Identity& file) const;
    /// The file must have been settled before it was read, and the same afterwards.
    void remember(const Identity& file, const std::string& hashes);
    /// What was stored for the small files of a directory; or nothing.
    [[nodiscard]] std::string load_directory_record(const Identity& directory) const;
    void store_directory_record(const Identity& directory, const std::string& record);

private:
    fs::path folder_;
    bool is_pruned_ = false;
};

} // namespace peergrid
