// Jobs and peers as JSON, for the command line and the dashboard. docs/jobs.md has the fields.
#pragma once

#include <peergrid/status.hpp>

namespace peergrid {

[[nodiscard]] std::string peer_or_null(std::uint64_t peer);
[[nodiscard]] std::string counts_json(const TaskCounts& tasks);

// Each is one line.
[[nodiscard]] std::string status_json(const JobStatus& status);
[[nodiscard]] std::string jobs_json(const std::vector<JobStatus>& jobs);
[[nodiscard]] std::string peers_json(const std::vector<PeerStatus>& peers);

} // namespace peergrid
