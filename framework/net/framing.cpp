#include "net/framing.hpp"

#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "core/limits.hpp"

namespace peergrid {
namespace {

constexpr std::size_t header_bytes = sizeof(std::uint64_t);
constexpr std::size_t usual_buffer_bytes = 32 * limits::KiB;
constexpr std::uint64_t is_piece = std::uint64_t{1} << 62;
constexpr std::uint64_t is_last_piece = std::uint64_t{1} << 63;
static_assert(std::endian::native == std::endian::little, "lengths are little-endian");

void append(std::string& to, std::uint64_t flags, std::string_view bytes) {
    const std::uint64_t header = flags | bytes.size();
    to.append(reinterpret_cast<const char*>(&header), sizeof header).append(bytes);
}

} // namespace

void FrameWriter::add(std::string_view frame) {
    append(queued_, 0, frame);
}

void FrameWriter::add_bulk(std::string frame) {
    bulk_bytes_ += frame.size();
    bulk_.push_back(std::move(frame));
}

void FrameWriter::take(std::string& bytes) {
    bytes.swap(queued_);
    if (bulk_.empty()) return;
    // With its header a piece fills whole TLS records.
    const std::string_view piece =
        std::string_view(bulk_.front()).substr(bulk_sent_, limits::bulk_piece_bytes - header_bytes);
    bulk_sent_ += piece.size();
    bulk_bytes_ -= piece.size();
    const bool is_last = bulk_sent_ == bulk_.front().size();
    append(bytes, is_piece | (is_last ? is_last_piece : 0), piece);
    if (!is_last) return;
    bulk_.pop_front();
    bulk_sent_ = 0;
}

FrameReader::FrameReader() : buffer_(usual_buffer_bytes, '\0') {}

std::span<char> FrameReader::room() {
    if (used_ > 0) std::memmove(buffer_.data(), &buffer_[used_], filled_ - used_);
    filled_ -= std::exchange(used_, 0);
    if (buffer_.size() < wanted_) buffer_.resize(wanted_);
    if (filled_ == 0 && buffer_.size() > limits::kept_buffer_bytes)
        std::string(usual_buffer_bytes, '\0').swap(buffer_);
    return std::span(buffer_).subspan(filled_);
}

std::optional<std::string_view> FrameReader::next() {
    std::string().swap(joined_);
    for (wanted_ = 0; filled_ - used_ >= header_bytes;) {
        std::uint64_t size = 0;
        std::memcpy(&size, &buffer_[used_], header_bytes);
        const std::uint64_t flags = size & (is_piece | is_last_piece);
        size -= flags;
        if (size + (flags != 0 ? pieces_.size() : 0) > limits::frame_bytes ||
            size % header_bytes != 0)
            throw std::length_error(
                fmt::format("it announced a frame of {} bytes; the limit is {}, in multiples of 8",
                            size, limits::frame_bytes));
        if (filled_ - used_ < header_bytes + size) {
            wanted_ = header_bytes + size;
            break;
        }
        const std::string_view bytes = std::string_view(buffer_).substr(used_ + header_bytes, size);
        used_ += header_bytes + size;
        if (flags == 0) return bytes;
        if ((flags & is_last_piece) == 0) pieces_.reserve(limits::chunk_bytes + limits::KiB);
        pieces_ += bytes;
        if ((flags & is_last_piece) == 0) continue;
        joined_.swap(pieces_);
        return joined_;
    }
    return std::nullopt;
}

} // namespace peergrid
