// Promise 4 while faults persist: a new client finishes a job if a healthy leader, its caches and a
// worker can be reached, whatever else is dead, full or cut off.
#pragma once

#include <functional>

#include <peergrid/grid.hpp>

#include "chaos/referee.hpp"

namespace peergrid::sim {

/// Calls `run_job` with a new client and a group until it returns, and throws Violation if the
/// simulated world has long allowed that. Returns whether it did.
bool check_liveness(Cluster& cluster,
                    const std::function<void(const Grid&, const std::string& group)>& run_job);

} // namespace peergrid::sim
