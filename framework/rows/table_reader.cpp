#include "rows/table_reader.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "rows/json_text.hpp"

namespace peergrid {
namespace {
constexpr std::size_t sample_bytes = limits::MiB;
} // namespace

TableReader::TableReader(const std::string& path, const Idle& idle, char likely,
                         const ColumnFilter& names_column)
    : file_(path, idle) {
    TableSample sample{.name = file_.name(), .separator = likely, .names_column = names_column};
    // Excel's way of naming the separator.
    if (const std::string_view start = file_.peek(7);
        start.starts_with("sep=") && start.find_first_of("\r\n") == 5) {
        sample.separator = start[4];
        sample.is_separator_stated = true;
        file_.consume(start.substr(5).starts_with("\r\n") ? 7 : 6);
        ++next_line_;
    }
    sample.text = file_.peek(sample_bytes);
    sample.is_whole = file_.is_at_end();
    layout_ = find_table_layout(sample);
    for (std::size_t skipped = 0; skipped <= layout_.title_count; ++skipped)
        if (!read_record()) return;
    check_quotes();
    name_columns();
    if (layout_.is_title_ambiguous)
        bad_input(
            "{}: this could be the header below a title, or a row below a header of one column; "
            "name the column in a placeholder, delete the title, or put quotes around values that "
            "hold a '{}'",
            position(), layout_.dialect.separator);
}

void TableReader::name_columns() {
    header_ = record_.cells;
    header_.resize(std::max<std::size_t>(get_width(record_), 1));
    std::set<std::string> seen;
    for (std::string& name : header_) {
        name.erase(name.find_last_not_of(" \t") + 1).erase(0, name.find_first_not_of(" \t"));
        if (name.empty()) name = fmt::format("column{}", seen.size() + 1);
        if (!seen.insert(name).second)
            bad_input("{}: the header has the name '{}' twice", position(), name);
    }
    if (std::ranges::all_of(header_, is_numeric))
        bad_input(
            "{}: this is a row of numbers, and the table needs a header that names its columns",
            position());
}

std::string_view TableReader::parse_record() {
    for (std::size_t min_bytes = 1;;) {
        const std::string_view text = file_.peek(min_bytes);
        record_.parse(text, layout_.dialect);
        if (layout_.quoting == TsvQuoting::unknown &&
            (record_.has_quoted_cell || record_.has_bare_quote)) {
            const std::string_view sample = file_.peek(sample_bytes);
            layout_.quoting = detect_tsv_quoting(sample, file_.is_at_end(), layout_.dialect);
            layout_.dialect.has_quoting = layout_.quoting != TsvQuoting::absent;
            continue;
        }
        if (record_.byte_count > limits::table_row_bytes + 2) {
            check_quotes();
            bad_input("{}: the row is longer than {} MiB", position(),
                      limits::table_row_bytes / limits::MiB);
        }
        if (record_.has_line_ending || file_.is_at_end()) return text.substr(0, record_.byte_count);
        min_bytes = 2 * text.size();
    }
}

bool TableReader::read_record() {
    do {
        record_line_ = next_line_;
        const std::string_view text = parse_record();
        if (text.empty()) return false;
        if (!is_utf8(text) || text.contains('\0'))
            bad_input("{}: it is not UTF-8 text; save the table as \"CSV UTF-8\"", position());
        file_.consume(text.size());
        next_line_ += record_.line_count;
    } while (is_blank(record_));
    return true;
}

void TableReader::check_quotes() const {
    if (record_.has_open_quote) bad_input("{}: a quote opens here and is not closed", position());
    if (record_.has_text_after_quote)
        bad_input("{}: a cell goes on after its closing quote; put quotes around the whole cell, "
                  "and double those inside it",
                  position());
    if (layout_.quoting == TsvQuoting::ambiguous && record_.line_count > 1)
        bad_input("{}: the quotes here could enclose one cell of several lines, or be text in "
                  "several rows. For the first, begin the file with sep= and a tab; for the "
                  "second, save it as CSV",
                  position());
}

const TableReader::Record* TableReader::next() {
    if (!read_record()) return nullptr;
    check_quotes();
    if (!fits_columns(record_, header_.size()))
        bad_input("{}: the row has {} cells, and the header has {}; a cell that holds the "
                  "separator needs quotes",
                  position(), record_.cells.size(), header_.size());
    record_.cells.resize(header_.size());
    return &record_.cells;
}

std::string TableReader::position() const {
    return fmt::format("{}, line {}", file_.name(), record_line_);
}

} // namespace peergrid
