// How a peer shares out its file descriptors. Links and tasks wait for their turn, so that its
// stores and the tasks under way never find none left.
#pragma once

#include <algorithm>
#include <cstddef>

#include <sys/resource.h>
#include <unistd.h>

#include "core/limits.hpp"

namespace peergrid::descriptors {

/// The usual soft limit is 1,024.
inline void raise_limit() {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur =
        std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, limits::descriptors));
    setrlimit(RLIMIT_NOFILE, &files);
}

[[nodiscard]] inline std::size_t all() {
    return static_cast<std::size_t>(sysconf(_SC_OPEN_MAX));
}

/// Beyond these, it accepts none.
[[nodiscard]] inline std::size_t most_links() {
    return all() / 2;
}

/// Connections that have proved nothing. Beyond these, an old one makes way.
[[nodiscard]] inline std::size_t most_strangers() {
    return std::min(limits::handshakes, most_links() / 2);
}

[[nodiscard]] inline std::size_t most_runners() {
    constexpr std::size_t for_stores = 40;
    constexpr std::size_t for_each = 10; // five to run tasks, and the rest to send their files
    return std::max(all() - most_links(), for_stores + for_each) / for_each - for_stores / for_each;
}

} // namespace peergrid::descriptors
