// A segment is a run of small entries that fill one chunk of a bundle. This remembers each
// segment's hash, so that submitting a large directory again costs little more than listing it.
#pragma once

#include <map>
#include <span>

#include "files/hash_memory.hpp"

namespace peergrid {

class SegmentCache {
public:
    struct Segment {
        std::size_t entry_count = 0;
        std::size_t byte_count = 0;
        std::string chunk_hash;
    };

    /// It is enabled only for a listing of many files, on a file system with reliable times.
    SegmentCache(const fs::path& root, const Listing& listing, HashMemory& hashes);

    /// The unchanged segment that `entries` begin with.
    [[nodiscard]] std::optional<Segment> find(std::span<const Listed> entries);
    /// Call before the file is read. Returns whether a segment with it may be added.
    [[nodiscard]] bool prepare_file(int file, const Identity& identity) const;
    void add(std::span<const Listed> entries, const Chunk& chunk);
    /// Keeps those that were found or added.
    void store();

private:
    struct Record {
        Segment segment;
        std::string entries_hash;
    };

    HashMemory& hashes_;
    std::optional<Identity> directory_;
    std::map<std::string, Record> stored_; // by first path
    std::map<std::string, Record> current_;
    bool has_additions_ = false;
};

} // namespace peergrid
