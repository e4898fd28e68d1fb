// Which peers no fault has touched, derived from the simulated world and not from any peer's view.
#pragma once

#include <unordered_map>

#include "group/staffing.hpp"
#include "sim/cluster.hpp"

namespace peergrid::sim {

/// Whether the peer's command line lets it play `role`.
[[nodiscard]] bool is_capable_of(const Peer& peer, Role role);
/// Whether it runs on a sound disk with free space, and is neither paused nor stopping.
[[nodiscard]] bool is_healthy(const Peer& peer);

class Availability {
public:
    explicit Availability(const Cluster& cluster) : cluster_(cluster) {}

    void on_event(const Peer& peer);
    /// Whether `peer` and its group's network have been healthy from `recovery_time` before `since`
    /// until now.
    [[nodiscard]] bool is_fault_free(const Peer& peer, Duration since,
                                     Duration recovery_time) const;
    /// The peers and hosts that the group of `member` could certainly have used for `role` from
    /// `since` until now.
    [[nodiscard]] Quorum count_usable_peers(const Member& member, Role role, Duration since) const;
    /// The same, from 1 to 2.
    [[nodiscard]] Quorum get_required_copies(const Member& member, Role role, Duration since) const;

private:
    /// The latest on the hosts of that group, and of the monitors through which its peers meet.
    [[nodiscard]] Duration get_network_fault_time(const Member& member) const;
    [[nodiscard]] bool has_recovered(const Peer& peer, Duration since, Duration recovery_time,
                                     Duration network_fault_at) const;

    struct History {
        Duration added_at{};
        Duration disturbed_at = -1h;
        Duration became_scheduler_at = -1h;
        Duration restarted_at = -1h;
        std::uint64_t boot = 0;
        RoleSet roles;
        std::string group;
        std::size_t alias_count = 0;
    };

    const Cluster& cluster_;
    std::unordered_map<const Peer*, History> histories_;
};

} // namespace peergrid::sim
