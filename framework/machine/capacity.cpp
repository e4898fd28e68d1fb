#include "machine/capacity.hpp"

#include <algorithm>
#include <memory>

#include <hwloc.h>

#include "core/limits.hpp"
#include "machine/cgroup.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

// hwloc leaves out the cpus and memory nodes that a cpuset forbids.
Resources hardware() {
    // Its plugins find only I/O devices, and loading them takes longer than a small job.
    const bool hides_plugins = setenv("HWLOC_PLUGINS_PATH", "", 0) == 0 &&
                               environment_variable("HWLOC_PLUGINS_PATH").empty();
    hwloc_topology_t loaded = nullptr;
    checked(hwloc_topology_init(&loaded), "hwloc");
    if (hides_plugins) unsetenv("HWLOC_PLUGINS_PATH");
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology(
        loaded, hwloc_topology_destroy);
    hwloc_topology_set_all_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_components(loaded, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    checked(hwloc_topology_load(loaded), "hwloc");

    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bound(hwloc_bitmap_alloc(),
                                                                          hwloc_bitmap_free);
    if (hwloc_get_cpubind(loaded, bound.get(), HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_fill(bound.get());
    hwloc_bitmap_and(bound.get(), bound.get(), hwloc_topology_get_allowed_cpuset(loaded));
    return {static_cast<std::uint32_t>(std::max(1, hwloc_bitmap_weight(bound.get()))),
            hwloc_get_root_obj(loaded)->total_memory};
}

// 0 if it is not set, which is also how Slurm says "all".
std::uint64_t slurm(const char* variable) {
    return std::strtoull(environment_variable(variable).c_str(), nullptr, 10);
}

template <class Amount>
void lower(Amount& amount, std::uint64_t limit) {
    if (limit > 0 && limit < amount) amount = static_cast<Amount>(limit);
}

} // namespace

Resources detect_capacity() {
    Resources has = hardware();
    const CgroupLimits cgroup = cgroup_limits("/");
    lower(has.cpus, limits::cpus_per_worker);
    lower(has.cpus, cgroup.cpus.value_or(0));
    lower(has.memory, cgroup.memory.value_or(0));

    // A batch script has the node's whole allocation, and each task of an `srun` its own part.
    std::uint64_t allocated = slurm("SLURM_CPUS_ON_NODE");
    if (std::getenv("SLURM_STEP_ID") != nullptr) lower(allocated, slurm("SLURM_CPUS_PER_TASK"));
    lower(has.cpus, allocated);
    lower(has.memory, slurm("SLURM_MEM_PER_NODE") * limits::MiB);
    lower(has.memory, slurm("SLURM_MEM_PER_CPU") * limits::MiB * allocated);
    lower(has.memory, slurm("SLURM_MEM_PER_GPU") * limits::MiB * slurm("SLURM_GPUS_ON_NODE"));
    return has;
}

} // namespace peergrid
