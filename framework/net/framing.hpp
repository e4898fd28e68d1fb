// Frames in a stream of bytes. A frame is its length in 8 bytes, then its bytes. A bulk frame goes
// in pieces, with other frames between them; two high bits of the length say so.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>

namespace peergrid {

class FrameWriter {
public:
    void add(std::string_view frame);
    void add_bulk(std::string frame);
    /// Swaps what should be written next, which may be nothing, into the empty `bytes`.
    void take(std::string& bytes);

    [[nodiscard]] std::size_t backlog() const { return queued_.size(); }
    [[nodiscard]] std::size_t bulk_backlog() const { return bulk_bytes_; }

private:
    std::string queued_;
    std::deque<std::string> bulk_;
    std::size_t bulk_sent_ = 0; // of the first
    std::size_t bulk_bytes_ = 0;
};

class FrameReader {
public:
    FrameReader();

    /// Where the next bytes go, and then how many came. Call `next` until it has no more.
    [[nodiscard]] std::span<char> room();
    void fill(std::size_t count) { filled_ += count; }
    /// Aligned to 8 bytes, and valid until the next call. Throws std::length_error.
    [[nodiscard]] std::optional<std::string_view> next();
    [[nodiscard]] bool is_mid_frame() const { return filled_ > used_ || !pieces_.empty(); }

private:
    std::string buffer_;
    std::size_t filled_ = 0;
    std::size_t used_ = 0;
    std::size_t wanted_ = 0; // by the frame that is arriving
    std::string pieces_;     // of the bulk frame that is arriving
    std::string joined_;
};

} // namespace peergrid
