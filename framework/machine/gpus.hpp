// The GPUs that a worker may use, and how a task is shown only its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "machine/nvml.hpp"
#include "os/file.hpp"

namespace peergrid {

struct Gpus {
    /// As the vendor's variable takes them: indexes or UUIDs.
    std::vector<std::string> ids;
    bool are_amd = false;

    /// `stated` is the value of `--gpus`. Otherwise those that the visible-device variables name,
    /// or that Slurm has granted, or else all that this process may use. Throws Error.
    [[nodiscard]] static Gpus detect(const std::optional<std::string>& stated);
    /// The same, for the machine whose /dev and /sys are below `root`.
    [[nodiscard]] static Gpus detect(const std::optional<std::string>& stated, const fs::path& root,
                                     const std::vector<NvidiaGpu>& nvidia_gpus);
    /// "NAME=VALUE", for a task that has the GPUs at these positions.
    [[nodiscard]] std::vector<std::string> variables(const std::vector<std::uint32_t>& own) const;
};

/// "0,1" or "GPU-3f2a,GPU-90c1"; "none" and "" are none. Throws Error.
[[nodiscard]] std::vector<std::string> parse_gpu_list(const std::string& list);

} // namespace peergrid
