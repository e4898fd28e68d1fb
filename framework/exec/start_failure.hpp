// Finding a task's program, and telling one that could not start from one that failed.
#pragma once

#include <string>
#include <vector>

#include <peergrid/status.hpp>

#include "core/job.hpp"

namespace peergrid {

/// Empty if it is not in the PATH.
[[nodiscard]] std::string find_program(const std::string& name);
/// `error` is what execve said of `path`.
[[nodiscard]] std::string why_not_started(const std::string& name, const std::string& path,
                                          int error);
/// The loader, `env` and the shell start well, and then find that what they were to run is missing.
/// If that is surely all that happened to this command, returns what they said.
[[nodiscard]] std::string what_was_missing(const JobSpec& spec, const std::string& path,
                                           const TaskResult& result);

} // namespace peergrid
