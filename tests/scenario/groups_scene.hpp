// A scene with several work groups.
#pragma once

#include "scene.hpp"

namespace peergrid::sim {

struct GroupsScene : Scene {
    /// One more `peergrid up`, on a host of its own.
    Peer& join(const std::string& name, const std::function<void(PeerPlan&)>& adjust = {}) {
        PeerPlan plan;
        plan.host = fmt::format("h{}", cluster.peers.size() + 1);
        plan.group = name;
        plan.terms.bounds = bounds;
        if (adjust) adjust(plan);
        Peer& peer = add(plan);
        world.run_for(20ms);
        return peer;
    }

    void group(const std::string& name, int peers, const std::string& site = {}) {
        for (; peers > 0; --peers) join(name, [&](PeerPlan& plan) { plan.site = site; });
    }

    /// Until all is healed, and the index and the monitors have heard of it.
    void settle() {
        const Duration deadline = world.now() + 120s;
        while (!referee.get_convergence_error().empty() && world.now() < deadline)
            world.run_for(250ms);
        REQUIRE(referee.get_convergence_error() == "");
        world.run_for(3s);
    }

    /// By a new client at that site. What `--explain` says is left in `explained`.
    JobHandle place(JobOptions options, const std::string& site = {}, std::int64_t tasks = 1) {
        explained.clear();
        options.explain = [&](std::string_view line) { explained.emplace_back(line); };
        return Grid(cluster.connect("laptop", "user", site))
            .submit(Program{{"/task"}}, {rows::Range{1, tasks}}, options);
    }

    [[nodiscard]] std::set<const Peer*> workers_used() const {
        std::set<const Peer*> workers;
        for (const Started& start : history) workers.insert(start.peer);
        return workers;
    }

    [[nodiscard]] auto lent() const {
        return std::ranges::count_if(cluster.peers, [](const Peer& peer) {
            return peer.is_running() && !peer.member().lent_to.empty();
        });
    }

    GroupBounds bounds;
    std::vector<std::string> explained;
};

} // namespace peergrid::sim
