// The options that `run` and `submit` share.
#pragma once

#include "arguments.hpp"
#include "option_group.hpp"

namespace peergrid::cli {

void add_job_options(CLI::App& command, Arguments& arguments);
void add_fetch_options(const OptionGroup& group, Arguments& arguments);
/// After parsing. `program` is what followed `--`. Throws Error.
void finish_job(const CLI::App& command, const std::optional<std::vector<std::string>>& program,
                Arguments& arguments);

} // namespace peergrid::cli
