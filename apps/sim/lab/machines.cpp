#include "sim/lab/machines.hpp"

#include <algorithm>

namespace peergrid::sim {

Profile machine(std::uint64_t cpus, std::uint64_t gigabytes, std::uint64_t mips) {
    return {
        {static_cast<float>(cpus), static_cast<float>(gigabytes << 30), static_cast<float>(mips)}};
}

Demand demand_for(const Profile& least) {
    return {{std::max(1U, static_cast<std::uint32_t>(least.amounts[Profile::cpus])),
             static_cast<std::uint64_t>(least.amounts[Profile::memory])},
            fmt::format("speed>={}", static_cast<std::uint64_t>(least.amounts[Profile::speed]))};
}

Profile draw_machine(World& world) {
    const std::array amounts{world.between(1, 64), world.between(1, 256),
                             world.between(1000, 5000)};
    return machine(amounts[0], amounts[1], amounts[2]);
}

Inventory draw_cluster(World& world) {
    Inventory inventory;
    for (std::uint64_t count = world.between(1, 100); count > 0; --count)
        inventory.machines.push_back(draw_machine(world));
    inventory.idle = inventory.machines;
    return inventory;
}

std::vector<Profile> scarce_machines(const Lab& lab) {
    Skyline skyline;
    for (const Lab::Cluster* cluster : lab.live())
        for (const Profile& one : cluster->inventory.machines) skyline.add(one);
    return skyline.profiles();
}

} // namespace peergrid::sim
