// Reads a bundle's entries and their bytes as they come.
#pragma once

#include "core/ambient.hpp"
#include "core/blob.hpp"

namespace peergrid {

class ByteSource : public Pinned {
public:
    /// A chunk at a time. Empty at the end.
    [[nodiscard]] virtual std::string next() = 0;
    /// Passes over the next chunk, without fetching it, if it is `own` or there is no `own`.
    [[nodiscard]] virtual bool skip(std::optional<std::string_view> /*own*/) { return false; }
};

class StringSource final : public ByteSource {
public:
    explicit StringSource(std::string bytes) : bytes_(std::move(bytes)) {}
    [[nodiscard]] std::string next() override { return std::exchange(bytes_, {}); }

private:
    std::string bytes_;
};

/// Throws Error if the bundle is malformed, or a path in it is not plain.
class BundleReader {
public:
    explicit BundleReader(ByteSource& source) : source_(source) {}

    /// With its base in front. Passes over what is left of the one before. Nothing at the end.
    [[nodiscard]] std::optional<Entry> next();
    /// The next of its bytes, valid until the next call. Empty after the last.
    [[nodiscard]] std::string_view read();
    [[nodiscard]] std::string read_all();
    /// Passes over its next chunk if a file that is here already has the same at that place.
    [[nodiscard]] bool skip_if_in(int file);
    /// The offset in the file of the next bytes. It jumps over holes.
    [[nodiscard]] std::uint64_t position() const { return position_; }
    /// The path that a hard link names, with its base in front.
    [[nodiscard]] std::string read_hard_link_target();

private:
    void begin_content(std::uint64_t size, TaskSet holes = {});
    void advance(std::uint64_t byte_count);
    [[nodiscard]] bool is_at_chunk() const;

    ByteSource& source_;
    std::string buffer_;
    std::size_t used_ = 0;
    std::string base_;
    std::uint64_t size_ = 0;
    TaskSet holes_;
    std::uint64_t position_ = 0;
    std::uint64_t left_ = 0;
};

} // namespace peergrid
