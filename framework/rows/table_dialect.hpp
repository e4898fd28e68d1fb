// The syntax of one record of a CSV or TSV file. libcsv cannot read a TSV without quoting, and
// either guesses at a misplaced quote or rejects the harmless one in `5" disk`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace peergrid {

struct TableDialect {
    char separator = ',';
    bool is_spaced = false;  ///< As in "a, b, c".
    bool has_quoting = true; ///< Otherwise a quote is a character like any other.
    bool ends_at_cr = false; ///< A CR without an LF ends a record, as on the classic Mac.
};

struct TableRecord {
    std::vector<std::string> cells;
    std::size_t byte_count = 0; ///< With its line ending.
    std::size_t line_count = 1;
    bool has_line_ending = false;
    bool has_quoted_cell = false;
    bool has_bare_quote = false;       ///< In a cell that does not begin with one.
    bool has_text_after_quote = false; ///< After the one that closes a cell.
    bool has_open_quote = false;       ///< At the end of the text.

    /// Reads the record that `text` begins with.
    void parse(std::string_view text, const TableDialect& dialect);
    [[nodiscard]] bool is_malformed() const { return has_text_after_quote || has_open_quote; }
};

/// Spreadsheets and Python quote the cells of a TSV as in a CSV. Most other programs never do.
enum class TsvQuoting : std::uint8_t { unknown, absent, present, ambiguous };
/// From some records of a TSV; `is_whole` if the file ends with them. Unknown if they have no
/// quote.
[[nodiscard]] TsvQuoting detect_tsv_quoting(std::string_view text, bool is_whole,
                                            TableDialect dialect);

} // namespace peergrid
