// A Node on the real network and disk.
#pragma once

#include <functional>

#include "home/ticket.hpp"
#include "peer/settings.hpp"

namespace peergrid {

/// Each gets the state directory, and may be empty.
struct PeerHooks {
    /// Called once, when the peer serves or has to wait for others.
    std::function<void(const std::string& directory)> on_ready;
    /// Called when the directory was deleted, and exists again.
    std::function<void(const std::string& directory)> on_directory_restored;
};

/// Runs a peer until SIGTERM or SIGINT, and then until it has handed over. Logs to stderr. Throws
/// Error if it cannot start, or the grid refuses it. An `up` that states neither cpus nor GPUs
/// returns at once if this machine has a worker in that grid.
void run_peer(PeerCommand command, PeerHooks hooks);

/// All four roles for one client, on descriptor 3, until stdin closes. Stdin begins with the key.
void run_private_grid(std::uint32_t cpus, bool offers_gpus);

/// Stops this home's peers on this machine, and waits for them. Returns how many there were.
/// Only those of `grid`, unless that is empty.
/// With `drain`, all of them serve on until the tasks that run on any of them have finished.
std::size_t stop_peers(const std::string& grid, bool drain);

/// Gives a new key to this home's peers of that grid on this machine, and waits until they refuse
/// the old one. Returns how many there were. Throws Error.
std::size_t rekey_peers(const Ticket& ticket);

} // namespace peergrid
