#include "core/blob.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {
namespace {
constexpr std::string_view spill_mark = "\xFF\xFF"
                                        "spilled";
}

std::string Blob::key() const {
    // This spares most runners the start of OpenSSL.
    if (!is_indexed && chunks.size() == 1) return to_hex(chunks.front().substr(0, 16));
    std::string hashes(1, is_indexed ? 'i' : 'd');
    for (const ChunkHash& hash : chunks) hashes += hash;
    return to_hex(sha256(hashes).substr(0, 16));
}

Chunk make_chunk(std::string bytes) {
    return {sha256(bytes), bytes.size(), std::move(bytes)};
}

void BlobWriter::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::string_view part = bytes.substr(0, limits::chunk_bytes - pending_.size());
        pending_ += part;
        bytes.remove_prefix(part.size());
        if (pending_.size() == limits::chunk_bytes) cut();
    }
}

void BlobWriter::cut() {
    if (!pending_.empty()) add(make_chunk(std::exchange(pending_, {})));
}

void BlobWriter::add(Chunk chunk) {
    cut();
    blob_.size += chunk.size;
    hashes_ += chunk.hash;
    emit_(std::move(chunk));
    if (hashes_.size() == limits::chunk_bytes) cut_index();
}

void BlobWriter::cut_index() {
    if (hashes_.empty()) return;
    Chunk index = make_chunk(std::exchange(hashes_, {}));
    blob_.is_indexed = true;
    blob_.chunks.push_back(index.hash);
    emit_(std::move(index));
}

Blob BlobWriter::finish() {
    if (blob_.size == 0 && pending_.size() <= most_inline_) return Blob::of(std::move(pending_));
    cut();
    if (blob_.is_indexed || hashes_.size() > limits::unindexed_chunks * hash_bytes) cut_index();
    for (std::size_t at = 0; at < hashes_.size(); at += hash_bytes)
        blob_.chunks.push_back(hashes_.substr(at, hash_bytes));
    return std::move(blob_);
}

Attachments Attachments::of(const TaskResult& result) {
    if (result.attachments.empty()) return {};
    std::vector<Blob> blobs = unpack_blobs(result.attachments);
    return {std::move(blobs.at(0)), std::move(blobs.at(1)), std::move(blobs.at(2))};
}

std::string Attachments::packed() const {
    return pack(std::vector{output, error_output, files});
}

std::string Entry::header() const {
    const std::string packed = pack(*this);
    const auto length = static_cast<std::uint32_t>(packed.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + packed;
}

std::string task_folder(std::uint64_t task, std::uint64_t total) {
    return fmt::format("{:0{}}", task, std::to_string(total).size());
}

// One that happens to begin with the mark is spilled too, and so stays unambiguous.
bool must_spill(std::string_view row) {
    return row.size() > limits::inline_row_bytes || row.starts_with(spill_mark);
}

std::string spilled_row(const Blob& bundle) {
    return std::string(spill_mark) + pack(std::vector{bundle});
}

std::optional<Blob> bundle_of_row(std::string_view row) {
    if (!row.starts_with(spill_mark)) return std::nullopt;
    return unpack_blobs(row.substr(spill_mark.size())).at(0);
}

} // namespace peergrid
