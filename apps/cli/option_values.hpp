// Reads the values of options. All throw Error, naming the option.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/task_set.hpp"

namespace peergrid::cli {

/// In decimal, whatever its leading zeros.
[[nodiscard]] std::int64_t parse_integer(std::string_view option, std::string_view text,
                                         std::int64_t least, std::int64_t most);
/// "3,7..9"
[[nodiscard]] TaskSet parse_tasks(const std::string& list);
/// Each is "K=V", or the one word "none".
[[nodiscard]] std::map<std::string, std::string>
parse_labels(const std::vector<std::string>& given);
/// Each is "NAME=N", or the one word "none".
[[nodiscard]] std::map<std::string, std::uint64_t>
parse_resources(const std::vector<std::string>& given);

} // namespace peergrid::cli
