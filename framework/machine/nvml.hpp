// NVIDIA's GPUs, from the management library that comes with their driver.
#pragma once

#include <string>
#include <vector>

namespace peergrid {

struct NvidiaGpu {
    std::string uuid;
    std::string model;
    /// What tasks can be given: its own UUID, or in MIG mode those of its instances.
    std::vector<std::string> device_uuids;
};

/// Those that this process may use, in the order of `nvidia-smi`. Empty without a driver. The
/// library is asked once.
[[nodiscard]] const std::vector<NvidiaGpu>& list_nvidia_gpus();

} // namespace peergrid
