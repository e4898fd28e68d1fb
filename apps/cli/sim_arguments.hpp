// The options of `sim lookup`, `sim grid` and `sim report`.
#pragma once

#include "arguments.hpp"
#include "option_group.hpp"

namespace peergrid::cli {

void add_sim_commands(CLI::App& sim, Arguments& arguments);

} // namespace peergrid::cli
