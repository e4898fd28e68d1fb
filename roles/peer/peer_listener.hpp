// Where a peer listens: as its options say, or on the address from which it first reached the grid.
// It follows the machine's addresses while the peer runs.
#pragma once

#include <future>

#include "net/real_host.hpp"
#include "peer/state_folder.hpp"

namespace peergrid {

class PeerListener {
public:
    /// Opens the port, unless the address has yet to be found. Throws Error.
    explicit PeerListener(StateFolder& state);

    /// For a peer that founds a grid, on loopback by default. Returns the addresses for the ticket.
    [[nodiscard]] std::vector<Address> open_for_new_grid();
    /// `on_change` is called after the port or the host in the state has changed.
    void attach(RealHost& host, std::function<void()> on_change);
    /// Call periodically after `attach`.
    void follow_addresses();

private:
    [[nodiscard]] std::uint16_t get_preferred_port() const;
    [[nodiscard]] HostPort get_explicit_address() const;
    [[nodiscard]] Listener open_on_all_addresses() const;
    void listen(Listener listener);
    void rebind();

    StateFolder& state_;
    std::optional<HostPort> advertise_;
    std::optional<Listener> opened_; // until `attach`
    std::optional<HostPort> bound_;
    std::future<Listener> rebinding_; // resolving a name may block
    RealHost* host_ = nullptr;
    std::function<void()> on_change_;
};

} // namespace peergrid
