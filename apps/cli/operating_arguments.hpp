// The options of `dashboard`, `pool` and `service`.
#pragma once

#include "arguments.hpp"
#include "option_group.hpp"

namespace peergrid::cli {

void add_dashboard_options(CLI::App& command, Arguments& arguments);
void add_service_options(CLI::App& command, Arguments& arguments);
void add_pool_commands(CLI::App& pool, Arguments& arguments);
/// `rest` is what followed "--". Throws Error.
void finish_pool(const CLI::App& pool, const std::vector<std::string>& rest, Arguments& arguments);

} // namespace peergrid::cli
