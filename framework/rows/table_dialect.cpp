#include "rows/table_dialect.hpp"

#include <algorithm>

namespace peergrid {
namespace {

constexpr auto npos = std::string_view::npos;

// 0 unless `text` begins with one.
std::size_t get_line_ending_size(std::string_view text, const TableDialect& dialect) {
    if (text.starts_with("\r\n")) return 2;
    return text.starts_with('\n') ||
                   (text.starts_with('\r') && (dialect.ends_at_cr || text.size() == 1))
               ? 1
               : 0;
}

// Removes a quoted cell from the front of `text`. Returns false if it is not closed.
bool take_quoted(std::string_view& text, std::string& cell) {
    do {
        const std::size_t close = text.find('"', 1);
        if (close == npos) {
            text = {};
            return false;
        }
        const bool is_doubled = text.substr(close + 1).starts_with('"');
        cell += text.substr(1, close - (is_doubled ? 0 : 1));
        text.remove_prefix(close + 1);
    } while (text.starts_with('"'));
    return true;
}

std::string_view take_unquoted(std::string_view& text, const TableDialect& dialect) {
    std::size_t size = 0;
    while (size < text.size() && text[size] != dialect.separator && text[size] != '\n' &&
           (text[size] != '\r' || get_line_ending_size(text.substr(size), dialect) == 0))
        ++size;
    const std::string_view cell = text.substr(0, size);
    text.remove_prefix(size);
    return cell;
}

// Whether the lines of a record with a line break in a cell would also be rows, without quoting.
bool could_be_separate_rows(std::string_view text, std::size_t cell_count, TableDialect dialect) {
    dialect.has_quoting = false;
    const bool ends_with_crlf = text.ends_with("\r\n");
    for (TableRecord line; !text.empty(); text.remove_prefix(line.byte_count)) {
        line.parse(text, dialect);
        const bool is_blank = line.cells.size() == 1 && line.cells.front().empty();
        if ((line.cells.size() != cell_count && !is_blank) ||
            (line.has_line_ending &&
             text.substr(0, line.byte_count).ends_with("\r\n") != ends_with_crlf))
            return false;
    }
    return true;
}

} // namespace

void TableRecord::parse(std::string_view text, const TableDialect& dialect) {
    cells.clear();
    *this = {std::move(cells)};
    std::string_view rest = text;
    for (bool has_next_cell = true; has_next_cell;) {
        std::string& cell = cells.emplace_back();
        if (dialect.is_spaced)
            rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
        const bool is_quoted = dialect.has_quoting && rest.starts_with('"');
        if (is_quoted) {
            has_quoted_cell = true;
            has_open_quote = !take_quoted(rest, cell);
            line_count += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
        }
        std::string_view unquoted = take_unquoted(rest, dialect);
        if (dialect.is_spaced) unquoted = unquoted.substr(0, unquoted.find_last_not_of(' ') + 1);
        has_text_after_quote |= is_quoted && !unquoted.empty();
        has_bare_quote |= !is_quoted && unquoted.contains('"');
        cell += unquoted;
        has_next_cell = rest.starts_with(dialect.separator);
        if (has_next_cell) rest.remove_prefix(1);
    }
    // A CR at the very end may be half of a CRLF.
    has_line_ending = !rest.empty() && rest != "\r";
    byte_count = text.size() - rest.size() + get_line_ending_size(rest, dialect);
}

TsvQuoting detect_tsv_quoting(std::string_view text, bool is_whole, TableDialect dialect) {
    if (!text.contains('"')) return TsvQuoting::unknown;
    dialect.has_quoting = true;
    bool is_certain = false;
    bool may_merge_rows = false;
    for (TableRecord record; !text.empty(); text.remove_prefix(record.byte_count)) {
        record.parse(text, dialect);
        // A program that quotes writes neither.
        if (record.has_bare_quote || record.has_text_after_quote ||
            (record.has_open_quote && is_whole))
            return TsvQuoting::absent;
        is_certain |= std::ranges::any_of(
            record.cells, [](const std::string& cell) { return cell.contains('"'); });
        if (record.line_count == 1 || record.has_open_quote) continue;
        (could_be_separate_rows(text.substr(0, record.byte_count), record.cells.size(), dialect)
             ? may_merge_rows
             : is_certain) = true;
    }
    return may_merge_rows && !is_certain ? TsvQuoting::ambiguous : TsvQuoting::present;
}

} // namespace peergrid
