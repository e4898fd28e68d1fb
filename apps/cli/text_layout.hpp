// Text that fits a screen.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace peergrid::cli {

using Table = std::vector<std::vector<std::string>>;
/// Columns, padded to line up. The first row is the header. To fit `width`, the columns named in
/// `dispensable` are left out in that order, until `least_of_last` of the last one fits; the rest
/// of that is cut.
[[nodiscard]] std::string format_table(Table rows, std::size_t width, std::size_t least_of_last,
                                       const std::vector<std::string>& dispensable);
/// Names and their texts, which are wrapped to fit `width`.
[[nodiscard]] std::string format_fields(const Table& fields, std::size_t width);
/// On one line, and without the control characters that would drive a terminal.
[[nodiscard]] std::string printable(std::string_view text, std::size_t most = std::string::npos);

} // namespace peergrid::cli
