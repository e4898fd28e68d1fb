// Where `--into` puts one task's files.
#pragma once

#include <peergrid/job.hpp>

#include "os/file.hpp"

namespace peergrid {

struct Destination {
    fs::path root;      ///< As the user typed it.
    std::string folder; ///< Below that: plain, or empty.
};

/// Throws Error if a value of the row would lead out of the root.
[[nodiscard]] Destination destination_of(const Into& into, std::uint64_t task, std::uint64_t total,
                                         const std::function<std::vector<Cell>()>& row);

} // namespace peergrid
