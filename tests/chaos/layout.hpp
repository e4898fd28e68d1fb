// Draws the peers of a grid, and starts them.
#pragma once

#include "chaos/referee.hpp"

namespace peergrid::sim {

class Layout {
public:
    Layout(Cluster& cluster, Referee& referee)
        : cluster_(cluster), world_(cluster.world), referee_(referee) {}

    void build();
    /// On one of `host_count` hosts, with a random capacity, clock and disk.
    void add_peer(PeerPlan plan, std::uint64_t host_count);
    /// Until every peer runs and the referee finds nothing to heal.
    void wait_until_healed();

    /// Each has a worker of its own.
    std::vector<std::string> named_groups;
    /// Whether groups split and merge.
    bool reshapes = false;

private:
    void build_one_group();
    void build_groups();
    void build_named_roles();
    [[nodiscard]] std::vector<PeerPlan> draw_named_group(const std::string& name);
    [[nodiscard]] std::string draw_site();

    Cluster& cluster_;
    World& world_;
    Referee& referee_;
    std::uint32_t redundancy_ = 0;
};

inline constexpr Duration healing_timeout = 180s;

} // namespace peergrid::sim
