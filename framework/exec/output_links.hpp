// Symbolic links among a task's outputs.
#pragma once

#include "files/listing.hpp"

namespace peergrid {

/// Makes each link work without the rest of `root`. One whose target is not among `outputs` is
/// replaced by that target's content, and one that would not reach its target gets a direct,
/// relative path. Throws Error for a link that leads out of `root`.
void resolve_output_links(const fs::path& root, Listing& outputs);

} // namespace peergrid
