#include "files/segment_cache.hpp"

#include <fcntl.h>

#include "core/hash.hpp"
#include "core/pack.hpp"

namespace peergrid {
namespace {

constexpr std::size_t min_entry_count = 256;
constexpr std::size_t fields_per_record = 5;

std::string hash_entries(std::span<const Listed> entries) {
    std::string bytes;
    for (const Listed& listed : entries) {
        bytes.append(listed.entry.path).push_back('\0');
        bytes.append(reinterpret_cast<const char*>(&listed.identity), sizeof listed.identity);
        bytes += std::to_string(listed.entry.mode);
    }
    return sha256(bytes);
}

} // namespace

SegmentCache::SegmentCache(const fs::path& root, const Listing& listing, HashMemory& hashes)
    : hashes_(hashes) {
    if (!hashes.is_enabled() || listing.size() < min_entry_count) return;
    // The first entry is the directory, unless that is the root.
    const bool has_top_entry =
        listing.back().entry.path.starts_with(listing.front().entry.path + '/');
    const Fd directory =
        open_file(has_top_entry ? root / listing.front().entry.path : root, O_PATH);
    struct stat info{};
    if (fstat(directory.get(), &info) != 0 || !has_reliable_times(directory.get())) return;
    directory_ = Identity::of(info);
    const std::string record = hashes.load_directory_record(*directory_);
    const Strings fields = record.empty() ? Strings{} : unpack_strings(record);
    for (std::size_t index = 0; index + fields_per_record <= fields.size();
         index += fields_per_record) {
        const auto get_field = [&](std::size_t offset) {
            return std::string(fields.at(index + offset));
        };
        stored_[get_field(0)] = {{std::stoul(get_field(1)), std::stoul(get_field(2)), get_field(3)},
                                 get_field(4)};
    }
}

std::optional<SegmentCache::Segment> SegmentCache::find(std::span<const Listed> entries) {
    const auto found = stored_.find(entries.front().entry.path);
    if (found == stored_.end()) return std::nullopt;
    const auto& [segment, entries_hash] = found->second;
    if (segment.entry_count > entries.size() ||
        hash_entries(entries.first(segment.entry_count)) != entries_hash)
        return std::nullopt;
    current_.insert(*found);
    return segment;
}

// A write through `mmap` to a page that is already dirty changes no time. Writeback cleans them.
bool SegmentCache::prepare_file(int file, const Identity& identity) const {
    return directory_ && identity.device == directory_->device && identity.is_settled() &&
           sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0;
}

void SegmentCache::add(std::span<const Listed> entries, const Chunk& chunk) {
    if (!directory_) return;
    current_[entries.front().entry.path] = {{entries.size(), chunk.size, chunk.hash},
                                            hash_entries(entries)};
    has_additions_ = true;
}

void SegmentCache::store() {
    if (!directory_ || !has_additions_) return;
    Strings fields;
    for (const auto& [path, record] : current_)
        for (const std::string& field : {path, std::to_string(record.segment.entry_count),
                                         std::to_string(record.segment.byte_count),
                                         record.segment.chunk_hash, record.entries_hash})
            fields.add(field);
    hashes_.store_directory_record(*directory_, pack(fields));
}

} // namespace peergrid
