// Jobs as text for people.
#pragma once

#include <string>
#include <vector>

#include <peergrid/status.hpp>

namespace peergrid::cli {

[[nodiscard]] std::string status_text(const JobStatus& status, std::size_t width);
[[nodiscard]] std::string jobs_text(const std::vector<JobStatus>& jobs, std::size_t width);
/// Such as "7 succeeded, 2 failed, 1 waiting".
[[nodiscard]] std::string counts_text(const TaskCounts& tasks);

} // namespace peergrid::cli
