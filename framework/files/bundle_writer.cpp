#include "files/bundle_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/group.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "files/segment_cache.hpp"

namespace peergrid {
namespace {

constexpr std::size_t header_bytes = 96; // at most, besides the path

[[noreturn]] void changed(const fs::path& path) {
    bad_input("{} changed while it was being read", path.native());
}

std::string read_chunk(const Fd& file, std::uint64_t offset, std::size_t size) {
    std::string bytes;
    bytes.reserve(size + 1); // sealing adds a byte
    read_at(file.get(), offset, size, bytes);
    return bytes;
}

void write_large(const fs::path& path, const Fd& file, const Entry& entry, BlobWriter& to,
                 const std::string& known, std::string& hashes) {
    for (std::uint64_t offset = entry.holes.run_end(0); offset < entry.size;
         offset = entry.holes.run_end(offset + limits::chunk_bytes)) {
        const std::size_t size = std::min(limits::chunk_bytes, entry.size - offset);
        Chunk chunk;
        if (known.empty()) {
            chunk = make_chunk(read_chunk(file, offset, size));
            if (chunk.size != size) changed(path);
        } else {
            chunk = {known.substr(hashes.size(), hash_bytes), size};
            chunk.read = [path, offset, size, hash = chunk.hash] {
                std::string bytes =
                    read_chunk(open_file(path, O_RDONLY | O_NONBLOCK), offset, size);
                if (sha256(bytes) != hash) changed(path);
                return bytes;
            };
        }
        hashes += chunk.hash;
        to.add(std::move(chunk));
    }
}

fs::path get_source_path(const fs::path& root, const Listed& listed) {
    return root / (listed.source.empty() ? listed.entry.path : listed.source);
}

bool is_large_file(const Listed& listed) {
    return listed.entry.kind == Entry::Kind::file && listed.entry.size >= limits::chunk_bytes;
}

// Returns whether its ctime is the same too. Making or removing another name for a file changes
// that.
bool check_unchanged(const fs::path& path, const Fd& file, const Listed& listed) {
    struct stat info{};
    checked(fstat(file.get(), &info), path.native());
    Identity now = Identity::of(info);
    if (now == listed.identity) return true;
    if (listed.has_several_names) now.changed = listed.identity.changed;
    if (now != listed.identity) changed(path);
    return false;
}

void write_large_file(const fs::path& root, const Listed& listed, BlobWriter& to,
                      HashMemory& memory) {
    const fs::path path = get_source_path(root, listed);
    const Identity& identity = listed.identity;
    const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
    const bool uses_hash_cache =
        memory.is_enabled() && listed.entry.holes.empty() && has_reliable_times(file.get());
    const std::string known = uses_hash_cache ? memory.recall(identity) : "";
    // A write through `mmap` to a page that is already dirty changes no time. Syncing cleans them.
    const bool may_cache_hashes =
        uses_hash_cache && known.empty() && identity.is_settled() && fdatasync(file.get()) == 0;
    std::string hashes;
    to.write(listed.entry.header());
    write_large(path, file, listed.entry, to, known, hashes);
    if (check_unchanged(path, file, listed) && may_cache_hashes) memory.remember(identity, hashes);
}

// Returns whether `cache`, if there is one, may remember it.
bool append_small_entry(const fs::path& root, const Listed& listed, const SegmentCache* cache,
                        std::string& bytes) {
    bytes.append(listed.entry.header()).append(listed.target);
    if (listed.entry.kind != Entry::Kind::file) return listed.identity.is_settled();
    const fs::path path = get_source_path(root, listed);
    const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
    const bool is_cacheable = cache != nullptr && cache->prepare_file(file.get(), listed.identity);
    bytes += read_at(file.get(), 0, listed.entry.size);
    return check_unchanged(path, file, listed) && is_cacheable;
}

// Writes the small entries that `entries` begin with, up to the end of a chunk, and returns their
// number.
std::size_t write_segment(const fs::path& root, std::span<const Listed> entries, BlobWriter& to,
                          SegmentCache& cache) {
    std::string bytes;
    bool is_cacheable = true;
    std::size_t count = 0;
    for (bool is_at_boundary = false;
         !is_at_boundary && count < entries.size() && !is_large_file(entries[count]); ++count) {
        const Entry& entry = entries[count].entry;
        if (count > 0 && bytes.size() + entry.size + 2 * limits::path_bytes > limits::chunk_bytes)
            break;
        is_cacheable = append_small_entry(root, entries[count], &cache, bytes) && is_cacheable;
        is_at_boundary =
            bytes.size() > limits::inline_files_bytes &&
            stable_hash(entry.path) % (limits::chunk_bytes / 2) < entry.size + header_bytes;
    }
    if (bytes.size() <= limits::inline_files_bytes || bytes.size() > limits::chunk_bytes) {
        to.write(bytes);
        return count;
    }
    Chunk chunk = make_chunk(std::move(bytes));
    if (is_cacheable) cache.add(entries.first(count), chunk);
    to.add(std::move(chunk));
    return count;
}

} // namespace

void write_bundle(const fs::path& root, Listing listing, BlobWriter& to, HashMemory& hashes) {
    SegmentCache cache(root, listing, hashes);
    const auto shared_listing = std::make_shared<const Listing>(std::move(listing));
    for (std::span<const Listed> rest = *shared_listing; !rest.empty();) {
        if (is_large_file(rest.front())) {
            write_large_file(root, rest.front(), to, hashes);
            rest = rest.subspan(1);
        } else if (const auto segment = cache.find(rest)) {
            Chunk chunk{segment->chunk_hash, segment->byte_count};
            // Only if the grid lacks it.
            chunk.read = [root, shared_listing, entries = rest.first(segment->entry_count),
                          hash = chunk.hash] {
                std::string bytes;
                for (const Listed& listed : entries)
                    append_small_entry(root, listed, nullptr, bytes);
                if (sha256(bytes) != hash) changed(root / entries.front().entry.path);
                return bytes;
            };
            to.add(std::move(chunk));
            rest = rest.subspan(segment->entry_count);
        } else {
            rest = rest.subspan(write_segment(root, rest, to, cache));
        }
    }
    cache.store();
}

std::uint64_t bundle_size(const Listing& listing) {
    std::uint64_t bytes = 0;
    for (const Listed& listed : listing) {
        const Entry& entry = listed.entry;
        // A large file has chunks of its own, however little of it is data.
        bytes +=
            header_bytes * (1 + entry.holes.ranges().size()) + entry.path.size() * 9 / 8 +
            std::max(entry.size - entry.holes.size(), std::min(entry.size, limits::chunk_bytes));
        for (const std::string& attribute : entry.extended_attributes)
            bytes += header_bytes + attribute.size() * 9 / 8;
    }
    return bytes;
}

} // namespace peergrid
