// Submitting a job: checking it, and streaming its rows to the lead.
#pragma once

#include <peergrid/job.hpp>

#include "client/client.hpp"

namespace peergrid {

/// Returns once the job is safe.
[[nodiscard]] JobHandle submit_job(Client& client, const Work& work, const std::vector<Rows>& rows,
                                   const JobOptions& options);

} // namespace peergrid
