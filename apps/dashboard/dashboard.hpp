// `peergrid dashboard`: the grid's page and its metrics, on loopback. It is a client like any
// other.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace peergrid::dashboard {

struct Options {
    std::string ticket;
    std::optional<std::uint16_t> port;
};

/// Calls `on_ready` with the link, and serves until `stop`. Throws Error if it cannot start.
void serve(const Options& options, const std::atomic<bool>& stop,
           const std::function<void(const std::string& link)>& on_ready);

} // namespace peergrid::dashboard
