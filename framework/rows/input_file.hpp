// A user's file, or stdin, read in blocks or in lines.
#pragma once

#include <optional>

#include "os/file.hpp"
#include "rows/row_source.hpp"

namespace peergrid {

class InputFile {
public:
    /// "-" is stdin. Unless it `is_null_separated`, a byte order mark is skipped, and UTF-16 is
    /// refused.
    InputFile(const std::string& path, Idle idle, bool is_null_separated = false);

    /// The next line without its LF or CRLF, valid until the next call. Nothing at the end. A lone
    /// CR ends a line only in a file that has no LF at all.
    [[nodiscard]] std::optional<std::string_view> line();
    /// The bytes that have not been consumed: at least `min_bytes`, unless the file ends first.
    /// Valid until the next call.
    [[nodiscard]] std::string_view peek(std::size_t min_bytes);
    void consume(std::size_t byte_count) { used_ += byte_count; }
    /// Whether `peek` has returned all that is left.
    [[nodiscard]] bool is_at_end() const { return at_end_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string position() const;

private:
    /// Returns false at the end.
    bool read_more();

    std::string name_;
    Fd file_;
    Idle idle_;
    std::string buffer_;
    std::size_t used_ = 0;
    bool at_end_ = false;
    char line_end_;
    std::uint64_t line_number_ = 0;
};

} // namespace peergrid
