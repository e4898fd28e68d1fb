// How a peer is asked to run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/member.hpp"

namespace peergrid {

/// The options that a state folder remembers. Those given later replace them.
struct PeerOptions {
    std::optional<std::string> listen;
    std::optional<std::string> advertise;
    std::optional<std::string> group; ///< Empty for none.
    std::optional<std::string> site;
    std::optional<std::uint32_t> cpus;
    std::optional<std::uint32_t> redundancy;
    std::optional<bool> promote;
    std::optional<std::uint64_t> memory;
    std::optional<std::uint64_t> cache_size;
    std::optional<std::string> gpus;
    std::optional<std::map<std::string, std::string>> labels;
    std::optional<std::map<std::string, std::uint64_t>> resources;
    std::optional<double> lifetime; ///< Seconds from each start; 0 for none.
    std::optional<double> idle;     ///< Seconds without a task; 0 for none.
};

struct PeerCommand {
    /// None for `up`.
    std::optional<Role> role;
    std::string ticket;
    std::string dir;
    PeerOptions options;
    bool stores_ticket = true; ///< In the home and the state directory.

    [[nodiscard]] std::string name() const { return role ? std::string(to_string(*role)) : "up"; }
};

} // namespace peergrid
