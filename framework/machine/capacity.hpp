// The cpus and memory that this process really has.
#pragma once

#include "core/resources.hpp"

namespace peergrid {

/// The least of what the hardware, its affinity, its cgroups and a Slurm allocation allow.
[[nodiscard]] Resources detect_capacity();

} // namespace peergrid
