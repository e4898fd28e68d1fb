// A simulated grid: the real roles and the real client, on simulated wires, disks and clocks.
#pragma once

#include <list>

#include "client/client.hpp"
#include "node/node.hpp"
#include "sim/disk.hpp"
#include "sim/launcher.hpp"
#include "sim/network.hpp"

namespace peergrid::sim {

class Cluster;

/// What would be typed to start a peer, and where.
struct PeerPlan {
    std::string host;
    std::optional<Role> role; ///< None for `up`.
    std::uint32_t cpus = 2;
    std::uint32_t redundancy = 0;
    bool promote = true;
    bool behind_nat = false;
    std::uint64_t key = 0;
    std::int64_t clock_drift = 0; ///< In parts per thousand.
    Resources extras;             ///< All that it offers but cpus.
    std::map<std::string, std::string> labels;
    PeerTerms terms;
    std::string group;
    std::string site;
};

class Peer : Pinned {
public:
    Peer(Cluster& cluster, PeerPlan plan, std::size_t number);
    ~Peer() override;

    void start();
    /// As by kill -9: what was not synced is lost.
    void kill();
    /// As by `peergrid down`. It runs on until it has handed over.
    void stop();
    /// As by `peergrid down --drain`.
    void drain();
    void lose_disk();
    /// As by `rm -r` of its state directory while it runs.
    void delete_state();
    void set_hostname(std::string name);
    void set_paused(bool paused);

    [[nodiscard]] bool is_running() const { return running_ != nullptr; }
    [[nodiscard]] bool is_paused() const;
    /// These only while it runs.
    [[nodiscard]] const Node& node() const;
    [[nodiscard]] const Mesh& mesh() const;
    [[nodiscard]] const Member& member() const { return mesh().self(); }
    [[nodiscard]] SimLauncher& launcher();
    [[nodiscard]] bool plays(Role role) const { return is_running() && member().roles.has(role); }

    const PeerPlan plan;
    const Address address; ///< Its first, which is also its name in logs.
    [[nodiscard]] Location get_location() const { return {plan.host, address}; }
    Platter platter;
    std::uint64_t messages = 0; ///< Sent and received.
    std::function<void(wire::Message::Reader)> on_send;

private:
    struct Running;

    Cluster& cluster_;
    std::string hostname_;
    bool founds_;
    std::unique_ptr<Running> running_;
};

class Cluster : Pinned {
public:
    explicit Cluster(std::uint64_t seed) : world(seed) {}

    /// Starts it. The first peer founds the grid, and its address is the ticket's.
    Peer& add(PeerPlan plan);
    /// Starts a peer on `host`, with a copy of the state directory of `original`.
    Peer& add_clone(const Peer& original, const std::string& host);
    /// Calls that wait run the simulation.
    [[nodiscard]] std::shared_ptr<Client> connect(const std::string& host = "laptop",
                                                  const std::string& owner = "user",
                                                  const std::string& site = {},
                                                  const std::atomic<bool>* interrupt = nullptr);

    /// The peer that serves as lead of that group under the highest epoch, if any.
    [[nodiscard]] Peer* lead(const std::string& group = first_group);
    [[nodiscard]] std::vector<Peer*> playing(Role role, const std::string& group = first_group);
    /// Those that running peers are in.
    [[nodiscard]] std::set<std::string> groups() const;

    World world;
    Wires wires{world};
    std::function<TaskResult(Peer&, const Start&)> behaviour;
    /// Called after each event in a peer, and after it has ended.
    std::function<void(Peer&)> on_event;
    /// For large grids: plain workers tick every 0.9 s, just short of a pause, and others every 0.3
    /// s.
    bool has_coarse_ticks = false;
    std::vector<Address> ticket;
    std::list<Peer> peers;
};

} // namespace peergrid::sim
