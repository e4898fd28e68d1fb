// A shell does not wait for the command in `> >(gzip > log.gz)` or `exec > >(tee log)`. Killing it
// with the rest of what a task leaves running would cut its output short.
#pragma once

#include <chrono>
#include <set>

#include "os/process.hpp"

namespace peergrid {

/// For a subreaper whose command has just ended.
class FilterWaiter {
public:
    /// `process_group` was the command's.
    explicit FilterWaiter(pid_t process_group) : process_group_(process_group) {}

    /// Call until it returns false. It kills the children that read no pipe, and returns whether
    /// one is left whose stdin is a pipe at its end. One system call if there is no child.
    [[nodiscard]] bool should_wait(Usage& usage);
    [[nodiscard]] bool has_seen_child() const { return began_at_ != Clock::time_point(); }

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] bool is_making_progress();

    pid_t process_group_;
    std::set<pid_t> filters_;
    Clock::time_point began_at_;
    Clock::time_point sampled_at_;
    std::uint64_t sampled_ticks_ = 0;
};

} // namespace peergrid
