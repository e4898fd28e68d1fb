// Choosing the group that stores a job.
#pragma once

#include "client/client.hpp"

namespace peergrid {

struct Placed {
    Connection& group;
    bool fits_nowhere = false; ///< As far as the lookup could tell.
};

/// Throws Error.
[[nodiscard]] Placed place_job(Client& client, const Work& work, const JobSpec& spec,
                               const JobOptions& options);

} // namespace peergrid
