// Finds a table's separator and header, in the first part of its file.
#pragma once

#include "rows/row_source.hpp"
#include "rows/table_dialect.hpp"

namespace peergrid {

struct TableLayout {
    TableDialect dialect;
    /// Of a file with tabs, as far as the sample tells.
    TsvQuoting quoting = TsvQuoting::present;
    std::size_t title_count = 0;     ///< Records above the header, without the blank ones.
    bool is_title_ambiguous = false; ///< It could be the header of one column.
};

struct TableSample {
    std::string name; ///< For messages.
    std::string_view text;
    bool is_whole = false;
    char separator = ',';             ///< The one that the file's name suggests.
    bool is_separator_stated = false; ///< By a `sep=` line, which also means quoting.
    /// Where the file could mean two things, the job's placeholders decide.
    ColumnFilter names_column;
};

/// Throws Error if the separator is ambiguous.
[[nodiscard]] TableLayout find_table_layout(const TableSample& sample);

/// A row without any value. In one column, "" is a value.
[[nodiscard]] bool is_blank(const TableRecord& record);
/// The number of cells, without the empty ones with which spreadsheets pad a row.
[[nodiscard]] std::size_t get_width(const TableRecord& record);
[[nodiscard]] bool fits_columns(const TableRecord& record, std::size_t column_count);
[[nodiscard]] bool is_numeric(const std::string& cell);

} // namespace peergrid
