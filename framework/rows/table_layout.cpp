#include "rows/table_layout.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace peergrid {
namespace {

constexpr std::size_t max_sampled_record_count = 200;
constexpr std::size_t max_title_count = 10;

bool is_filled(const std::string& cell) {
    return cell.find_first_not_of(" \t") != std::string::npos;
}

// A title has one cell. pandas leaves the name of its index column empty.
bool could_be_header(const TableRecord& record) {
    return std::ranges::count_if(record.cells, is_filled) > 1 ||
           (record.cells.size() == 2 && is_filled(record.cells.back()));
}

// The sample, read with one separator.
struct Candidate {
    TableLayout layout;
    std::vector<TableRecord> records; // without the blank ones
    bool has_blank_below_first = false;
    bool has_columns = false; // more than one
    bool is_even = false;     // every later record fits the header

    [[nodiscard]] bool has_rows() const { return records.size() > layout.title_count + 1; }
    [[nodiscard]] const std::string& get_first_cell(std::size_t index) const {
        return records[index].cells.front();
    }
};

// A quoted header shows that the cells are quoted, however badly.
TsvQuoting detect_quoting(const TableSample& sample, const TableDialect& dialect) {
    if (dialect.separator != '\t' || sample.is_separator_stated) return TsvQuoting::present;
    TableRecord first;
    first.parse(sample.text, dialect);
    return first.has_quoted_cell && !first.is_malformed() && !first.has_bare_quote
               ? TsvQuoting::present
               : detect_tsv_quoting(sample.text, sample.is_whole, dialect);
}

Candidate try_separator(const TableSample& sample, char separator, bool is_spaced = false) {
    const std::size_t first_break = std::min(sample.text.find_first_of("\r\n"), sample.text.size());
    const std::string_view first_ending = sample.text.substr(first_break, 2);
    Candidate candidate{{{.separator = separator,
                          .is_spaced = is_spaced,
                          .ends_at_cr = first_ending.starts_with('\r') && first_ending != "\r\n"}}};
    TableLayout& layout = candidate.layout;
    layout.quoting = detect_quoting(sample, layout.dialect);
    layout.dialect.has_quoting = layout.quoting != TsvQuoting::absent;
    auto& records = candidate.records;
    for (std::string_view rest = sample.text;
         !rest.empty() && records.size() < max_sampled_record_count;) {
        TableRecord record;
        record.parse(rest, layout.dialect);
        rest.remove_prefix(record.byte_count);
        if (!record.has_line_ending && !sample.is_whole) break;
        candidate.has_blank_below_first |= is_blank(record) && records.size() == 1;
        if (!is_blank(record)) records.push_back(std::move(record));
    }

    const auto header = std::ranges::find_if(records, could_be_header);
    const auto title_count = static_cast<std::size_t>(header - records.begin());
    candidate.has_columns = header != records.end() && title_count <= max_title_count;
    if (!candidate.has_columns) return candidate;
    const auto is_after_space = [](const std::string& name) { return name.starts_with(' '); };
    if (!is_spaced && !is_after_space(header->cells.front()) &&
        std::all_of(header->cells.begin() + 1, header->cells.end(), is_after_space))
        return try_separator(sample, separator, true);
    layout.title_count = title_count;
    candidate.is_even = std::all_of(header, records.end(), [&](const TableRecord& record) {
        return !record.is_malformed() && fits_columns(record, get_width(*header));
    });
    return candidate;
}

// The right separator gives every row the header's cells. Failing that, the one with the earliest
// header is taken, so that the row that does not fit is named.
Candidate choose_separator(const TableSample& sample) {
    if (sample.is_separator_stated) return try_separator(sample, sample.separator);
    std::vector<Candidate> candidates;
    for (const char separator : {',', ';', '\t'})
        if (Candidate candidate = try_separator(sample, separator);
            candidate.has_columns && (candidate.is_even || candidate.layout.title_count == 0))
            candidates.push_back(std::move(candidate));
    if (candidates.empty()) return try_separator(sample, sample.separator);
    const auto get_rank = [](const Candidate& candidate) {
        const std::size_t title_count = candidate.layout.title_count;
        return std::pair(!candidate.is_even || (!candidate.has_rows() && title_count > 0),
                         title_count);
    };
    std::ranges::sort(candidates, {}, [&](const Candidate& candidate) {
        return std::pair(get_rank(candidate),
                         candidate.layout.dialect.separator != sample.separator);
    });
    if (candidates.size() > 1 && get_rank(candidates[0]) == get_rank(candidates[1]) &&
        candidates[0].is_even && candidates[0].layout.dialect.separator != '\t')
        bad_input("{}: its cells could be separated by '{}' or by '{}'; say which with a first "
                  "line such as sep=;",
                  sample.name, candidates[0].layout.dialect.separator,
                  candidates[1].layout.dialect.separator);
    return std::move(candidates.front());
}

// A title has as many cells as the header here, so only a placeholder or a comment tells them
// apart.
TableLayout find_single_header(const TableSample& sample, const Candidate& candidate) {
    TableLayout layout = candidate.layout;
    const std::size_t record_count = candidate.records.size();
    for (layout.title_count = 0; layout.title_count < std::min(record_count, max_title_count);
         ++layout.title_count) {
        const std::string& cell = candidate.get_first_cell(layout.title_count);
        if (!cell.empty() && sample.names_column(cell)) return layout;
        const bool could_be_title = cell.empty() || cell.contains(' ') ||
                                    (layout.title_count == 0 && candidate.has_blank_below_first);
        if (!could_be_title) break;
    }
    layout.title_count = 0;
    while (layout.title_count + 1 < record_count &&
           candidate.get_first_cell(layout.title_count).starts_with("# "))
        ++layout.title_count;
    // NumPy marks a header as a comment.
    layout.is_title_ambiguous =
        layout.title_count == 1 && !candidate.get_first_cell(0).contains(':');
    const auto is_number = [](const TableRecord& record) {
        return is_numeric(record.cells.front());
    };
    // Words above a name above numbers.
    if (layout.title_count == 0 && record_count > 2 && candidate.get_first_cell(0).contains(' ') &&
        !is_number(candidate.records[1]) &&
        std::all_of(candidate.records.begin() + 2, candidate.records.end(), is_number)) {
        layout.title_count = 1;
        layout.is_title_ambiguous = true;
    }
    return layout;
}

} // namespace

bool is_blank(const TableRecord& record) {
    return std::ranges::none_of(record.cells, is_filled) && !record.is_malformed() &&
           !(record.has_quoted_cell &&
             (record.cells.size() == 1 || !std::ranges::all_of(record.cells, &std::string::empty)));
}

std::size_t get_width(const TableRecord& record) {
    return static_cast<std::size_t>(
        record.cells.rend() - std::find_if(record.cells.rbegin(), record.cells.rend(), is_filled));
}

bool fits_columns(const TableRecord& record, std::size_t column_count) {
    return record.cells.size() >= column_count && get_width(record) <= column_count;
}

bool is_numeric(const std::string& cell) {
    return is_filled(cell) && cell.find_first_not_of("0123456789.,+- ") == std::string::npos;
}

TableLayout find_table_layout(const TableSample& sample) {
    if (const Candidate plain = try_separator(sample, sample.separator);
        !plain.has_columns && !plain.records.empty() && !plain.get_first_cell(0).empty() &&
        sample.names_column(plain.get_first_cell(0)))
        return plain.layout;
    Candidate candidate = choose_separator(sample);
    if (!candidate.has_columns) return find_single_header(sample, candidate);
    TableLayout& layout = candidate.layout;
    if (layout.title_count == 0) return layout;

    // The title may be the header of one column, whose values hold the separator.
    const std::vector<std::string>& header = candidate.records[layout.title_count].cells;
    const std::string& title = candidate.get_first_cell(0);
    if (std::ranges::any_of(header, [&](const std::string& name) {
            return !name.empty() && sample.names_column(name);
        }))
        return layout;
    if (!title.empty() && sample.names_column(title)) {
        layout.title_count = 0;
        return layout;
    }
    const bool is_unpadded = candidate.records.front().cells.size() == 1;
    const bool has_other_separator = layout.dialect.separator != sample.separator;
    if (is_unpadded && has_other_separator && (sample.names_column("") || !candidate.has_rows()))
        return find_single_header(sample, try_separator(sample, sample.separator));
    layout.is_title_ambiguous =
        std::ranges::any_of(header, is_numeric) ||
        (is_unpadded && !candidate.has_blank_below_first &&
         (!title.contains(' ') || has_other_separator || layout.dialect.is_spaced));
    return layout;
}

} // namespace peergrid
