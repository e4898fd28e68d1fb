// `run` and `submit --wait`: prints a job's results in task order as they come, and fetches files.
#pragma once

#include "commands.hpp"

namespace peergrid::cli {

/// Ctrl-C cancels the job, and the tasks that have finished are still printed.
[[nodiscard]] ExitCode follow_job(const JobHandle& job, const Arguments& arguments,
                                  Terminal& terminal);

} // namespace peergrid::cli
