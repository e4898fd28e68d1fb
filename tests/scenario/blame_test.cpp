// What failures and stragglers cost, and whom.
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

TEST_CASE_FIXTURE(Scene, "a failed task is tried again as often as asked, on other workers first") {
    ups(3);
    failing = {2};
    const JobHandle job = submit(3, 1s, {.policy = {.retries = 4}});
    const auto ended = results(job);
    CHECK(std::pair(ended[1].state, ended[1].attempts) == std::pair(State::failed, 5U));
    REQUIRE(starts[2].size() == 5);
    CHECK(std::set(starts[2].begin(), starts[2].begin() + 3).size() == 3);
    CHECK(executions == 7);
    job.retry();
    CHECK(results(job)[1].attempts == 10);
}

TEST_CASE_FIXTURE(Scene, "a retry does not wait for a busy worker while its own is idle") {
    front();
    worker({.host = "busy"});
    submit(2, 1h, {});
    worker({.host = "idle"});
    failing = {1};
    submit(1, 1s, {.policy = {.retries = 1}}).wait();
    CHECK(world.now() < 10s);
}

TEST_CASE_FIXTURE(Scene, "a broken worker's failures do not count towards --max-failures") {
    front();
    worker({.host = "good"});
    broken = {&worker({.host = "bad"})};
    const JobStatus status = submit(100, 1s, {.policy = {.max_failures = 3}}).wait();
    CHECK(status.tasks.cancelled == 0);
    CHECK(status.failures.at(0).host == "bad");
}

TEST_CASE_FIXTURE(Scene, "a failover neither spends a retry nor grants one") {
    for (const char* host : {"s1", "s2"}) add({host, Role::monitor}), add({host, Role::scheduler});
    worker({.host = "w", .cpus = 1});
    heal();
    failing = {1};
    for (Duration moment = 999ms; moment < 1010ms; moment += 500us) {
        executions = 0;
        const JobHandle job = submit(1, 1s, {.policy = {.retries = 2}});
        until([&] { return executions == 1; });
        world.run_for(moment);
        Peer& first = lead();
        first.kill();
        CHECK(results(job)[0].attempts == 3);
        CHECK(executions == 3);
        first.start();
        heal();
    }
}

TEST_CASE_FIXTURE(Scene,
                  "a lost worker costs no retry, and a task that only waited on it nothing") {
    front();
    Peer& first = worker({.host = "first", .cpus = 1});
    task_time = [](std::uint64_t task) { return task == 500 ? Duration(1s) : 10us; };
    failing = {500};
    const JobHandle job =
        grid().submit(Program{{"/task"}}, {rows::Range{1, 600}}, {.policy = {.retries = 1}});
    until([&] { return starts.contains(500); });
    world.run_for(150ms);
    first.kill();
    worker({.host = "second"});
    for (const TaskResult& result : results(job))
        CHECK(result.attempts == (result.task == 500 ? 3 : 1));
}

TEST_CASE_FIXTURE(Scene, "a task that takes the lead down with its worker is found out too") {
    SUBCASE("on one machine") {
        ups(1);
    }
    SUBCASE("on two") {
        ups(2);
    }
    const JobHandle job = submit(1, 1h, {});
    for (std::uint64_t run = 1; run <= 7; ++run) {
        until([&] { return executions == run; });
        world.run_for(1s);
        Peer& peer =
            *std::ranges::find(cluster.peers, history.back().peer->address, &Peer::address);
        run <= 4 ? peer.stop() : peer.kill(); // a stop costs nothing
        until([&] { return !peer.is_running(); });
        peer.start();
    }
    const TaskResult result = results(job).at(0);
    CHECK(result.error == "3 workers were lost while running it");
    CHECK(executions == 7);
}

TEST_CASE_FIXTURE(Scene, "a worker on which everything fails does not fail the job") {
    front();
    for (const char* host : {"a", "b"}) worker({.host = host});
    const Peer& bad = worker({.host = "bad"});
    broken = {&bad};
    CHECK(submit(400, 10s, {.policy = {.retries = 1}}).wait().state == State::succeeded);
    CHECK(std::ranges::count(history, &bad, &Started::peer) < 40);

    // Without retries no task may run twice, but it spoils few, and `status` names it.
    const JobStatus status = submit(400, 10s, {}).wait();
    CHECK(status.tasks.failed < 40);
    REQUIRE(status.failures.size() == 1);
    CHECK(status.failures[0].host == "bad");
}

TEST_CASE_FIXTURE(Scene, "when every task fails no worker is blamed, and the cause is told once") {
    ups(3);
    for (const Peer& peer : cluster.peers) broken.insert(&peer);
    const Duration before = world.now();
    const JobStatus status = submit(3000, 1s, {}).wait();
    CHECK(world.now() - before < 1s);
    REQUIRE(status.failures.size() == 1);
    CHECK(std::tuple(status.failures[0].count, status.failures[0].task, status.failures[0].peer) ==
          std::tuple(3000, 1, 0));
    broken.clear();
    history.clear();
    submit(6, 1s, {}).wait();
    for (const Peer& peer : cluster.peers)
        CHECK(std::ranges::count(history, &peer, &Started::peer) == 2);
}

TEST_CASE_FIXTURE(Scene, "--max-failures stops a job early") {
    ups(2);
    for (const Peer& peer : cluster.peers) broken.insert(&peer);
    const JobHandle job = submit(1'000'000, 1s, {.policy = {.max_failures = 10}});
    const JobStatus status = job.wait();
    CHECK(status.state == State::failed);
    CHECK(status.reason == "it reached --max-failures 10");
    CHECK(status.tasks.failed >= 10);
    CHECK(executions < 20);
}

TEST_CASE_FIXTURE(Scene, "--speculate gives a straggler one second attempt, on another worker") {
    ups(2);
    task_time = [&](std::uint64_t task) {
        return task == 20 && starts[task].size() == 1 ? Duration(100h) : 1s;
    };
    const JobHandle job =
        grid().submit(Program{{"/task"}}, {rows::Range{1, 20}}, {.policy = {.speculate = true}});
    const auto ended = results(job);
    CHECK(world.now() < 20s);
    CHECK(std::pair(ended[19].state, ended[19].attempts) == std::pair(State::succeeded, 2U));
    CHECK(starts[20][0] != starts[20][1]);
    CHECK(executions == 21);
    world.run_for(1s);
    for (Peer& peer : cluster.peers) CHECK(peer.launcher().in_use().empty());
}

TEST_CASE_FIXTURE(Scene, "a second attempt that fails does not fail a task whose first goes on") {
    front();
    worker({.host = "slow"});
    const JobHandle job = submit(1, 60s, {.policy = {.speculate = true}});
    broken = {&worker({.host = "bad"})};
    CHECK(job.wait().state == State::succeeded);
    CHECK(executions == 2);
}
