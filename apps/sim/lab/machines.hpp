// The machines that the lab's clusters are made of.
#pragma once

#include "sim/lab/lab.hpp"

namespace peergrid::sim {

/// Of a machine, or the least that a lookup takes.
[[nodiscard]] Profile machine(std::uint64_t cpus, std::uint64_t gigabytes, std::uint64_t mips);
[[nodiscard]] Demand demand_for(const Profile& least);
/// 1 to 64 cpus, 1 to 256 GiB and 1,000 to 5,000 MIPS, all uniform.
[[nodiscard]] inline Profile best_machine() {
    return machine(64, 256, 5000);
}
[[nodiscard]] Profile draw_machine(World& world);
/// 1 to 100 such machines, all idle.
[[nodiscard]] Inventory draw_cluster(World& world);
/// The machines that no other in the lab beats.
[[nodiscard]] std::vector<Profile> scarce_machines(const Lab& lab);

} // namespace peergrid::sim
