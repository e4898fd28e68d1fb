#include "files/bundle_reader.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"
#include "files/listing.hpp"

namespace peergrid {
namespace {

Entry parse_entry(std::string_view bytes) try {
    return unpack_entry(bytes);
} catch (const std::exception&) {
    bad_input("a bundle of files is malformed");
}

bool has_valid_holes(const Entry& entry) {
    for (const TaskRange hole : entry.holes.ranges())
        if (entry.kind != Entry::Kind::file || hole.begin % limits::chunk_bytes != 0 ||
            hole.end > entry.size || (hole.end < entry.size && hole.end % limits::chunk_bytes != 0))
            return false;
    return true;
}

} // namespace

void BundleReader::begin_content(std::uint64_t size, TaskSet holes) {
    size_ = size;
    holes_ = std::move(holes);
    left_ = size - holes_.size();
    position_ = holes_.run_end(0);
}

void BundleReader::advance(std::uint64_t byte_count) {
    left_ -= byte_count;
    position_ = holes_.run_end(position_ + byte_count);
}

// Only a large file's chunks are its own.
bool BundleReader::is_at_chunk() const {
    return left_ > 0 && size_ >= limits::chunk_bytes && used_ == buffer_.size();
}

std::optional<Entry> BundleReader::next() {
    while (left_ > 0) {
        if (is_at_chunk() && source_.skip(std::nullopt))
            advance(std::min(left_, limits::chunk_bytes));
        else
            std::ignore = read();
    }
    if (used_ == buffer_.size()) {
        buffer_ = source_.next();
        used_ = 0;
        if (buffer_.empty()) return std::nullopt;
    }
    std::uint32_t length = 0;
    begin_content(sizeof length);
    std::memcpy(&length, read_all().data(), sizeof length);
    if (length > limits::chunk_bytes) bad_input("a bundle of files is malformed");
    begin_content(length);
    Entry entry = parse_entry(read_all());
    if (!has_valid_holes(entry) ||
        (entry.kind != Entry::Kind::file && entry.size > limits::path_bytes))
        bad_input("a bundle of files is malformed");
    if (!is_plain_path(entry.path))
        bad_input("the name '{}' would land outside its folder", entry.path);
    begin_content(entry.size, entry.holes);
    if (entry.kind == Entry::Kind::base)
        base_ = entry.path + '/';
    else
        entry.path.insert(0, base_);
    return entry;
}

std::string_view BundleReader::read() {
    if (left_ > 0 && used_ == buffer_.size()) {
        buffer_ = source_.next();
        used_ = 0;
        if (buffer_.empty()) bad_input("a bundle of files is cut short");
    }
    // A hole may begin at any multiple of a chunk.
    const std::uint64_t max_bytes =
        holes_.empty() ? left_ : limits::chunk_bytes - position_ % limits::chunk_bytes;
    const std::string_view bytes =
        std::string_view(buffer_).substr(used_, std::min(left_, max_bytes));
    used_ += bytes.size();
    advance(bytes.size());
    return bytes;
}

std::string BundleReader::read_all() {
    std::string bytes;
    while (left_ > 0) bytes += read();
    return bytes;
}

std::string BundleReader::read_hard_link_target() {
    const std::string target = read_all();
    if (!is_plain_path(target)) bad_input("the name '{}' would land outside its folder", target);
    return base_ + target;
}

bool BundleReader::skip_if_in(int file) {
    if (!is_at_chunk()) return false;
    const std::string own = read_at(file, position(), std::min(left_, limits::chunk_bytes));
    if (own.empty() || !source_.skip(own)) return false;
    advance(own.size());
    return true;
}

} // namespace peergrid
