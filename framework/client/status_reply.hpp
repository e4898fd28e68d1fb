// A lead's word on a job, as the public API gives it.
#pragma once

#include <peergrid/status.hpp>

#include "core/wire.hpp"

namespace peergrid {

/// Of a job's status, or of a group's overview.
template <class Reader>
[[nodiscard]] TaskCounts read_counts(Reader from) {
    TaskCounts tasks{from.getTotal(),   0,
                     from.getRunning(), from.getSucceeded(),
                     from.getFailed(),  from.getCancelled()};
    tasks.waiting = tasks.total - tasks.running - tasks.succeeded - tasks.failed - tasks.cancelled;
    return tasks;
}

/// Another leader has reported `min_succeeded` successes, which this one may not have heard of.
[[nodiscard]] JobStatus read_status(wire::Status::Reader status, const JobSpec& spec,
                                    std::uint64_t min_succeeded = 0);

} // namespace peergrid
