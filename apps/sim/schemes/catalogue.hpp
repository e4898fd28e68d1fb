// The indexes that the lab can run, by name.
#pragma once

#include "sim/lab/lab.hpp"
#include "sim/lab/machines.hpp"

namespace peergrid::sim {

struct Contender {
    std::string name;
    Lab::MakeIndex make;
    Duration doubling = 4s; ///< How fast a grid of it may grow.
    /// Runs until it has come to rest.
    void (*settle)(Lab&);
};

/// ring, walk, maxima, rntree, supernode, nodewiz and ya.
[[nodiscard]] const std::vector<Contender>& contenders();
/// Throws Error.
[[nodiscard]] const Contender& contender(std::string_view name);

/// A grid that has grown to its size and settled. The seed alone decides its clusters.
struct SettledLab : Lab {
    SettledLab(const Contender& index, std::size_t clusters, std::uint64_t seed,
               const std::function<Inventory(World&)>& draw = draw_cluster);
};

} // namespace peergrid::sim
