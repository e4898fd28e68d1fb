// The memory of a process and all below it, for where no cgroup counts it. Mapped files are left
// out, since the kernel can drop those at any time.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

namespace peergrid {

class MemoryWatch {
public:
    /// `root` must be a subreaper.
    explicit MemoryWatch(pid_t root) : tree_{root} {}

    /// The bytes in use if they are more than `limit`, and otherwise 0.
    [[nodiscard]] std::uint64_t use_if_over(std::uint64_t limit);
    /// As of the last look: the root had no descendant.
    [[nodiscard]] bool is_all_in_root() const { return tree_.size() == 1; }

private:
    void find_newcomers();
    [[nodiscard]] std::uint64_t sum(const char* file, const char* own, const char* shared) const;

    std::set<pid_t> tree_;
    std::vector<pid_t> seen_; // ascending
};

} // namespace peergrid
