// This program, for machines that lack it.
#pragma once

#include "os/file.hpp"

namespace peergrid::pool {

/// Copies it to bin/peergrid, and all its libraries but glibc's to lib/peergrid/, in a folder below
/// `parent` that is named after their contents. Returns that folder, which may have been there.
[[nodiscard]] fs::path copy_program(const fs::path& parent);

} // namespace peergrid::pool
