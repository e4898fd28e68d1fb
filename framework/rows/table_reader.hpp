// CSV and TSV as people save them: any of three separators, empty rows, a title above the header.
#pragma once

#include "rows/input_file.hpp"
#include "rows/table_layout.hpp"

namespace peergrid {

class TableReader {
public:
    using Record = std::vector<std::string>;

    /// Reads as far as it takes to find the separator and the header. `likely` settles a tie.
    TableReader(const std::string& path, const Idle& idle, char likely,
                const ColumnFilter& names_column);

    [[nodiscard]] const Record& header() const { return header_; }
    /// As many cells as the header has names. Null at the end.
    [[nodiscard]] const Record* next();
    /// Of the latest record's first line.
    [[nodiscard]] std::string position() const;

private:
    /// Skips blank ones. Returns false at the end.
    [[nodiscard]] bool read_record();
    /// Returns its text, which is empty at the end.
    [[nodiscard]] std::string_view parse_record();
    void check_quotes() const;
    void name_columns();

    InputFile file_;
    TableLayout layout_;
    TableRecord record_;
    std::uint64_t next_line_ = 1;
    std::uint64_t record_line_ = 0;
    Record header_;
};

} // namespace peergrid
