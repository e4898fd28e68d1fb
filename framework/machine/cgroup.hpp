// This process's control groups: the limits that they set, and one that it may divide.
#pragma once

#include <cstdint>
#include <optional>

#include "os/file.hpp"

namespace peergrid {

struct CgroupLimits {
    std::optional<std::uint32_t> cpus; ///< The quota, in whole cpus, and at least 1.
    std::optional<std::uint64_t> memory;
    std::optional<std::uint64_t> processes; ///< And threads.
};

/// The tightest of this process's groups and those above them, in version 1 or 2. `root` is "/"
/// but in tests.
[[nodiscard]] CgroupLimits cgroup_limits(const fs::path& root);

/// If a version 2 group was delegated to this peer alone: moves the peer into a leaf, and returns
/// the group, in which `TaskCgroup`s can then be made. Otherwise empty.
[[nodiscard]] fs::path claim_delegated_cgroup();

/// The group of one runner's tasks. Without a path it does nothing.
class TaskCgroup {
public:
    TaskCgroup(fs::path path, std::uint64_t memory);

    /// Whether the kernel holds the tasks to their memory.
    [[nodiscard]] bool limits_memory() const { return limits_memory_; }
    /// Moves the calling process in.
    void enter() const;
    [[nodiscard]] bool ran_out_of_memory() const;
    /// Kills all that is in it, at once, and removes it.
    static void remove(const fs::path& path);

private:
    fs::path path_;
    bool limits_memory_ = false;
};

} // namespace peergrid
