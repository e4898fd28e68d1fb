// A task's large outputs, read from its runner's spools and parcel folder.
#pragma once

#include "core/launcher.hpp"
#include "exec/background.hpp"

namespace peergrid {

/// Reads nothing until the first chunk is asked for. When it has an outcome, it has emptied the
/// spools and removed the folder; `is_tidy` is set then.
[[nodiscard]] std::unique_ptr<Parcel> spool_parcel(Background& background, int output,
                                                   int error_output, const fs::path& folder,
                                                   bool& is_tidy);

} // namespace peergrid
