#include "chaos/liveness.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {

// Enough for the longest task, a disk timeout and a client's own timeout.
constexpr Duration progress_timeout = 120s;
// Enough for a failover and a promotion.
constexpr Duration failover_timeout = 15s;

bool can_dial(const Cluster& cluster, const Location& from, const Peer& to) {
    return !to.is_paused() && cluster.wires.can_dial(from, to.get_location());
}

// The one that a process at `from` would follow.
const Peer* find_leader(Cluster& cluster, const Location& from, const std::string& group) {
    const Peer* best = nullptr;
    for (const Peer* peer : cluster.playing(Role::scheduler, group))
        if (peer->member().leads && can_dial(cluster, from, *peer) &&
            (best == nullptr || std::pair(peer->member().epoch, peer->member().id) >
                                    std::pair(best->member().epoch, best->member().id)))
            best = peer;
    return best;
}

// A full scheduler may pause its group, as the promises say.
bool has_healthy_path(Cluster& cluster, const std::string& group) {
    const Location client{"laptop", "laptop"};
    const Peer* leader = find_leader(cluster, client, group);
    if (leader == nullptr || !is_healthy(*leader) ||
        std::ranges::any_of(cluster.playing(Role::scheduler, group),
                            [](const Peer* peer) { return peer->platter.is_nearly_full; }))
        return false;
    std::vector<Peer*> caches = cluster.playing(Role::cache, group);
    std::erase_if(caches, [&](const Peer* cache) {
        return leader->mesh().linked(cache->member().id) == nullptr;
    });
    const auto reaches_caches = [&](const Location& from) {
        return std::ranges::all_of(
            caches, [&](const Peer* cache) { return can_dial(cluster, from, *cache); });
    };
    return std::ranges::any_of(caches, [](const Peer* cache) { return is_healthy(*cache); }) &&
           reaches_caches(client) &&
           std::ranges::any_of(cluster.playing(Role::worker, group), [&](const Peer* worker) {
               return worker->plan.key == 0 && is_healthy(*worker) &&
                      worker->member().takes_tasks() && worker->member().works_here() &&
                      find_leader(cluster, worker->get_location(), group) == leader &&
                      reaches_caches(worker->get_location());
           });
}

// Behind a firewall, with a successor outside it.
bool must_hand_over(Cluster& cluster, const Peer& leader, const std::string& group) {
    return leader.is_running() && leader.member().leads && is_healthy(leader) &&
           std::ranges::any_of(cluster.playing(Role::scheduler, group), [&](const Peer* other) {
               return is_healthy(*other) && other->member().keeps(Role::scheduler) &&
                      leader.mesh().linked(other->member().id) != nullptr &&
                      can_dial(cluster, leader.get_location(), *other) &&
                      !can_dial(cluster, other->get_location(), leader);
           });
}

void check_handover(Cluster& cluster, const std::string& group) {
    for (const Peer* leader : cluster.playing(Role::scheduler, group)) {
        const Duration deadline = cluster.world.now() + 3 * failover_timeout;
        for (; must_hand_over(cluster, *leader, group); cluster.world.run_for(1s))
            require(cluster.world.now() < deadline,
                    "promise 4: {} leads, although it cannot be dialled", leader->address);
    }
}

} // namespace

bool check_liveness(Cluster& cluster,
                    const std::function<void(const Grid&, const std::string& group)>& run_job) {
    World& world = cluster.world;
    const std::vector groups(std::from_range, cluster.groups());
    if (groups.empty()) return false;
    const std::string& group = groups[world.random() % groups.size()];
    check_handover(cluster, group);
    if (!world.run_until(
            [&, next = Duration{}]() mutable {
                return world.now() >= next &&
                       (next = world.now() + 250ms, has_healthy_path(cluster, group));
            },
            failover_timeout))
        return false;

    struct Watchdog {
        Duration healthy_for{};
        Duration unhealthy_for{};
        std::atomic<bool> has_timed_out = false;
        std::function<void()> sample;
    };
    const auto watchdog = std::make_shared<Watchdog>();
    watchdog->sample = [&, &state = *watchdog, weak = std::weak_ptr(watchdog)] {
        if (has_healthy_path(cluster, group)) {
            state.healthy_for += 1s;
        } else {
            state.healthy_for = {};
            state.has_timed_out = (state.unhealthy_for += 1s) >= failover_timeout;
        }
        require(state.healthy_for < progress_timeout,
                "promise 4: a job in group {} makes no progress, although a healthy leader, cache "
                "and worker can be reached",
                group);
        world.after(1s, [weak] {
            if (const auto alive = weak.lock()) alive->sample();
        });
    };
    watchdog->sample();
    while (!watchdog->has_timed_out) {
        try {
            run_job(Grid(cluster.connect("laptop", "user", {}, &watchdog->has_timed_out)), group);
            return true;
        } catch (const Error& error) {
            world.log("client", error.what());
            world.run_for(1s);
        }
    }
    return false;
}

} // namespace peergrid::sim
