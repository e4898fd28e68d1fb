// Checks a job's options, before anything is sent.
#pragma once

#include "client/client.hpp"

namespace peergrid {

/// A spec with all but what to run and the rows. Throws Error, naming the option.
[[nodiscard]] JobSpec spec_from(const JobOptions& options, Client& client);

} // namespace peergrid
