// A simulated grid under the referee's eye, for tests that read as stories.
#pragma once

#include <doctest/doctest.h>
#include <peergrid/grid.hpp>

#include "chaos/referee.hpp"

namespace peergrid::sim {

inline const int violations_are_printed = doctest::registerExceptionTranslator<Violation>(
    [](Violation found) { return doctest::String(found.what.c_str()); });

struct Scene {
    Scene() {
        cluster.behaviour = [this](Peer& peer, const Start& start) {
            starts[start.task].push_back(&peer);
            history.push_back({start.batch.job, start.task, &peer, world.now()});
            const bool fails = failing.contains(start.task) || broken.contains(&peer);
            const bool has_own_time = start.spec.words.size() > 1;
            TaskResult result{.state = fails ? State::failed : State::succeeded,
                              .time = broken.contains(&peer) ? 1ms
                                      : has_own_time ? Duration(std::stol(start.spec.words[1]))
                                                     : task_time(start.task),
                              .output = fmt::format("{}#{}", start.task, ++executions) + padding,
                              .error = fails ? "it failed" : ""};
            referee.on_task_start(peer, start, result);
            return result;
        };
    }
    Scene(const Scene&) = delete;

    Peer& add(const PeerPlan& plan) {
        Peer& peer = cluster.add(plan);
        referee.watch(peer);
        return peer;
    }
    /// Machines that each ran `peergrid up`.
    void ups(int count) {
        for (int host = 1; host <= count; ++host) add({fmt::format("h{}", host)});
        heal();
    }
    void until(const std::function<bool()>& holds, Duration limit = 60s) {
        REQUIRE(world.run_until(holds, limit));
    }
    void heal() {
        until([&] {
            return referee.get_convergence_error().empty() &&
                   cluster.lead()->mesh().linked(Role::worker).size() ==
                       cluster.playing(Role::worker).size();
        });
    }

    Grid& grid() { return client ? *client : client.emplace(cluster.connect()); }
    JobHandle submit(std::int64_t tasks, const std::string& program = "/task") {
        JobHandle job = grid().submit(Program{{program}}, {rows::Range{1, tasks}});
        referee.on_acknowledged(job.id());
        return job;
    }
    /// Tasks that each take `time`.
    JobHandle submit(std::int64_t tasks, Duration time, const JobOptions& options,
                     const std::string& owner = "user") {
        return Grid(cluster.connect("laptop", owner))
            .submit(Program{{"/task", std::to_string(time.count())}}, {rows::Range{1, tasks}},
                    options);
    }
    /// A monitor and a scheduler that run nothing themselves.
    void front() {
        for (const Role role : {Role::monitor, Role::scheduler}) add({"front", role});
    }
    Peer& worker(PeerPlan plan) {
        plan.role = Role::worker;
        plan.promote = false;
        Peer& peer = add(plan);
        world.run_for(50ms);
        return peer;
    }
    std::vector<TaskResult> results(const JobHandle& job, bool follow = true) {
        std::vector<TaskResult> all;
        for (ResultReader reader = job.read({.follow = follow});
             const TaskResult* result = reader.next();) {
            referee.on_shown(job.id(), *result);
            all.push_back(*result);
        }
        return all;
    }
    Peer& lead() { return *cluster.lead(); }
    Peer& follower() {
        const auto schedulers = cluster.playing(Role::scheduler);
        return *(schedulers.at(0) == cluster.lead() ? schedulers.at(1) : schedulers.at(0));
    }
    void cut_off(const Peer& peer, bool from_laptop = true) {
        std::vector<std::string> others(from_laptop ? 1 : 0, "laptop");
        for (const Peer& other : cluster.peers)
            if (other.plan.host != peer.plan.host) others.push_back(other.plan.host);
        for (const std::string& other : others) {
            cluster.wires.block(other, peer.plan.host);
            cluster.wires.block(peer.plan.host, other);
        }
    }

    Cluster cluster{1};
    World& world = cluster.world;
    Referee referee{cluster};
    std::optional<Grid> client;

    std::function<Duration(std::uint64_t task)> task_time = [](std::uint64_t) { return 1s; };
    std::set<std::uint64_t> failing;
    std::set<const Peer*> broken; ///< Every task fails on these, at once.
    struct Started {
        JobId job;
        std::uint64_t task;
        const Peer* peer;
        Duration at;
    };
    std::vector<Started> history;
    std::string padding;
    std::map<std::uint64_t, std::vector<const Peer*>> starts;
    std::uint64_t executions = 0;
};

} // namespace peergrid::sim
