#include "exec/memory_watch.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "os/process.hpp"

namespace peergrid {

// A process never enters or leaves the tree, so only new ones need be asked for their parent.
void MemoryWatch::find_newcomers() {
    std::vector<pid_t> now = all_pids();
    std::map<pid_t, pid_t> parents;
    for (const pid_t pid : now)
        if (!std::ranges::binary_search(seen_, pid)) parents[pid] = parent_of(pid);
    seen_ = std::move(now);
    std::erase_if(tree_, [&](pid_t pid) { return !std::ranges::binary_search(seen_, pid); });
    while (std::erase_if(parents, [&](const auto& entry) {
               return tree_.contains(entry.second) && tree_.insert(entry.first).second;
           }) > 0) {
    }
}

std::uint64_t MemoryWatch::sum(const char* file, const char* own, const char* shared) const {
    std::uint64_t kilobytes = 0;
    for (const pid_t pid : tree_) {
        const std::string text = read_setting(fs::path("/proc") / std::to_string(pid) / file);
        for (const char* field : {own, shared})
            if (const std::size_t at = text.find(field); at != std::string::npos)
                kilobytes += std::strtoull(&text[at + std::strlen(field)], nullptr, 10);
    }
    return kilobytes * 1024;
}

std::uint64_t MemoryWatch::use_if_over(std::uint64_t limit) {
    find_newcomers();
    const std::uint64_t resident = sum("status", "\nRssAnon:", "\nRssShmem:");
    if (resident <= limit) return 0;
    // That counted twice what forked processes share. This does not, but walks every page.
    const std::uint64_t used =
        is_all_in_root() ? resident : sum("smaps_rollup", "\nPss_Anon:", "\nPss_Shmem:");
    return used > limit ? used : 0;
}

} // namespace peergrid
