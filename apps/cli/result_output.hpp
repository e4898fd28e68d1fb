// One task's result on stdout. Large outputs pass through in pieces.
#pragma once

#include <peergrid/job.hpp>

#include "terminal.hpp"

namespace peergrid::cli {

/// A command's stdout as it is, or a function's value as a line of JSON.
void print_plain(const ResultReader& reader, const TaskResult& result, Terminal& terminal);
void print_json(const ResultReader& reader, const TaskResult& result, Terminal& terminal);
void print_error_output(const ResultReader& reader, Terminal& terminal);
[[nodiscard]] std::string value_json(const ResultReader& reader);

} // namespace peergrid::cli
