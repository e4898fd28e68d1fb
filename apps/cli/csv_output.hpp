// Results as a table that a spreadsheet can open safely.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <peergrid/job.hpp>

#include "terminal.hpp"

namespace peergrid::cli {

class CsvOutput {
public:
    /// Before the header: makes room for a row's columns.
    void add_columns(const std::vector<Cell>& row);
    [[nodiscard]] std::string header(bool is_function) const;
    void print(const ResultReader& reader, const TaskResult& result, Terminal& terminal) const;

private:
    std::vector<std::string> names_;
    std::map<std::string, std::size_t> positions_;
};

} // namespace peergrid::cli
