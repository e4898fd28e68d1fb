// Breaks a simulated grid at random. Each run draws which kinds of fault it has, and how often.
#pragma once

#include "chaos/referee.hpp"

namespace peergrid::sim {

class Faults : Pinned {
public:
    Faults(Cluster& cluster, Referee& referee);
    /// No more faults begin, and none is repaired.
    void freeze();
    /// No more faults; every peer runs again, on a sound disk and a whole network.
    void stop();

private:
    using Fault = void (Faults::*)(Peer&);

    void schedule();
    [[nodiscard]] Peer& victim();
    [[nodiscard]] Duration outage();
    void later(std::function<void()> repair);
    void note(std::string_view fault, const Peer& peer);

    void kill(Peer& peer);
    void kill_all(Peer& peer);
    void power_off(Peer& peer);
    void take_down(Peer& peer);
    void lose_disk(Peer& peer);
    void break_disk(Peer& peer);
    void fill_disk(Peer& peer);
    void pause(Peer& peer);
    void reset_link(Peer& peer);
    void partition(Peer& peer);
    void cut_one_way(Peer& peer);
    void slow_network(Peer& peer);
    void exhaust_disk(Peer& peer);
    void damage_bytes(Peer& peer);
    void delete_state(Peer& peer);
    void delete_scratch(Peer& peer);
    void restore_backup(Peer& peer);
    void clone_state(Peer& peer);
    void change_address(Peer& peer);
    void change_hostname(Peer& peer);
    void block_incoming_dials(Peer& peer);
    void cut_routes(const Peer& peer, Role role, bool spares_leaders);
    void cut_routes_to_role(Peer& peer);
    void take_all_down(Peer& peer);
    void restart_stale_scheduler(Peer& peer);

    Cluster& cluster_;
    World& world_;
    Referee& referee_;
    std::vector<Fault> kinds_;
    Duration most_gap_;
    bool stopped_ = false;
    unsigned clone_count_ = 0;
};

} // namespace peergrid::sim
