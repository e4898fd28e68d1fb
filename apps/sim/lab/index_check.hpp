// Holds the members of an RN-Tree against what their keys say that they should be.
#pragma once

#include "index/rn_tree.hpp"
#include "sim/lab/lab.hpp"

namespace peergrid::sim {

/// Empty if they are one ring; or one ring and one tree, with no dead member in either.
[[nodiscard]] std::string what_breaks_ring(std::vector<const RnTree*> members);
[[nodiscard]] std::string what_is_broken(std::vector<const RnTree*> members);

/// For a lab whose index is an RnTree.
[[nodiscard]] inline Lab::MakeIndex rn_tree(TreePolicy policy = {}) {
    return maker<RnTree>(policy);
}
[[nodiscard]] inline RnTree& tree_of(const Lab::Cluster& cluster) {
    return member_of<RnTree>(cluster);
}
[[nodiscard]] std::vector<const RnTree*> trees_of(const Lab& lab);
/// Runs until nothing is broken and every summary has reached the root. Returns how long the first
/// took, or nothing if `limit` has passed.
[[nodiscard]] std::optional<Duration> heal(Lab& lab, Duration limit = 120s);

} // namespace peergrid::sim
