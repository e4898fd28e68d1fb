// What the page asks for, as JSON. Times are in seconds since 1970. All throw Error.
#pragma once

#include <peergrid/grid.hpp>

namespace peergrid::dashboard {

/// The groups, and the unfinished and the latest jobs.
[[nodiscard]] std::string overview_json(const Grid& grid);
/// Its status and its timeline.
[[nodiscard]] std::string job_json(const JobHandle& job);
/// A page of tasks, from `first` on.
[[nodiscard]] std::string tasks_json(const JobHandle& job, std::uint64_t first, bool only_failed);
/// With the start of what it has printed so far.
[[nodiscard]] std::string task_json(const JobHandle& job, std::uint64_t task);

} // namespace peergrid::dashboard
