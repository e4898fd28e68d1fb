// `--output`.
#pragma once

#include "files/listing.hpp"
#include "rows/row.hpp"

namespace peergrid {

/// Keeps what a glob matches, with all that is below it and the folders above it; without globs,
/// everything. Returns the task's error if a glob matches nothing.
[[nodiscard]] std::string keep_matching(Listing& outputs, const std::vector<std::string>& globs,
                                        const Row& row);

} // namespace peergrid
