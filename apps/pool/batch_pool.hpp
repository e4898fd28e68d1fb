// `pool slurm`: workers in a batch system's allocations, for as long as work waits.
#pragma once

#include "core/limits.hpp"
#include "pool/allocator.hpp"

namespace peergrid::pool {

struct BatchPlan {
    std::string name = "slurm"; ///< Tells one pool of a grid from another.
    std::uint64_t most = 0;
    Duration idle = limits::default_idle;
    Words options; ///< For the batch system.
    Words peer_options;
    std::string ticket;
};

using OpenSystem = std::unique_ptr<BatchSystem> (*)(BatchTerms);

/// Runs until `stop`, and then cancels its allocations. Throws Error if it cannot start, or cancel.
void run_batch_pool(const BatchPlan& plan, OpenSystem open, const std::atomic<bool>& stop,
                    const Say& say);

} // namespace peergrid::pool
