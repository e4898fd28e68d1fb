#include "core/limits.hpp"
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

TEST_CASE_FIXTURE(Scene, "roles start in any order, and no worker is promoted in their place") {
    add({"h1", Role::monitor}).kill();
    for (const Role role : {Role::worker, Role::cache, Role::scheduler, Role::cache,
                            Role::scheduler, Role::monitor}) {
        add({"h1", role});
        world.run_for(200ms);
    }
    cluster.peers.front().start();
    CHECK(submit(10).wait().state == State::succeeded);
    CHECK(executions == 10);
    CHECK(cluster.playing(Role::scheduler).size() == 2);
}

TEST_CASE_FIXTURE(Scene, "a monitor makes a scheduler of a worker when there is none") {
    add({"h1", Role::monitor});
    const Peer& worker = add({"h2", Role::worker});
    CHECK(submit(2).wait().state == State::succeeded);
    CHECK(cluster.lead() == &worker);
}

TEST_CASE_FIXTURE(Scene, "an ID waits for the second scheduler, until that is given up") {
    ups(2);
    std::ignore = grid().peers();
    follower().set_paused(true);
    const Duration before = world.now();
    const JobHandle job = submit(1);
    CHECK(world.now() - before > 2s);
    CHECK(job.at_submission().copies == 1);
    follower().set_paused(false);
    heal();
    world.run_for(limits::tick);
    CHECK(job.status().copies == 2);
}

TEST_CASE_FIXTURE(Scene, "a lost worker's tasks run again, and no others") {
    ups(2);
    Peer& worker = add({"h3", Role::worker, 2, 0, false});
    heal();
    const JobHandle job = submit(6);
    until([&] { return executions == 6; });
    world.run_for(200ms);
    worker.kill();
    for (const TaskResult& result : results(job)) {
        const bool was_lost = starts[result.task].front() == &worker;
        CHECK(starts[result.task].size() == (was_lost ? 2 : 1));
        CHECK(result.attempts == (was_lost ? 2 : 1));
    }
    CHECK(executions == 8);
}

TEST_CASE_FIXTURE(Scene, "a task that was running on three lost workers fails") {
    for (const Role role : {Role::monitor, Role::scheduler}) add({"h1", role});
    Peer& worker = add({"h2", Role::worker, 1, 0, false});
    const JobHandle job = submit(2);
    for (std::uint64_t round = 1; round <= 3; ++round) {
        until([&] { return executions == round; });
        world.run_for(1ms);
        worker.kill();
        worker.start();
    }
    const auto ended = results(job);
    CHECK(ended[0].error == "3 workers were lost while running it");
    CHECK(ended[1].state == State::succeeded);
    CHECK(ended[1].attempts == 1);
}

TEST_CASE_FIXTURE(Scene, "a worker that drops out again and again does not fail its long task") {
    for (const Role role : {Role::monitor, Role::scheduler}) add({"h1", role});
    const Peer& worker = add({"h2", Role::worker, 1, 0, false});
    task_time = [](std::uint64_t) { return 100s; };
    const JobHandle job = submit(1);
    for (int round = 0; round < 4; ++round) {
        world.run_for(10s);
        cut_off(worker);
        world.run_for(6s);
        cluster.wires.heal();
    }
    CHECK(job.wait().state == State::succeeded);
    CHECK(executions == 1);
}

TEST_CASE_FIXTURE(Scene, "tasks that wait behind a slow one move to an idle worker") {
    for (const char* host : {"h1", "h2"}) add({.host = host, .cpus = 1});
    heal();
    task_time = [](std::uint64_t task) { return task == 5000 ? Duration(60s) : 10us; };
    const JobHandle job = submit(20000);
    world.run_for(2s);
    CHECK(job.status().tasks.succeeded == 19999);
    CHECK(executions == 20000);
}

TEST_CASE_FIXTURE(Scene,
                  "a job fails for want of a program only when every worker has refused it") {
    ups(3);
    for (Peer& peer : cluster.peers) peer.launcher().refusal = Refusal{"no such program", true};
    cluster.peers.back().launcher().refusal.reset();
    CHECK(submit(12).wait().state == State::succeeded);

    cluster.peers.back().launcher().refusal = Refusal{"no such program", true};
    const JobHandle job = submit(1'000'000'000);
    CHECK(job.wait().tasks.failed == 1'000'000'000);
    ResultReader reader = job.read({.first_task = 999'999'999});
    const TaskResult& result = *reader.next();
    CHECK(result.attempts == 0);
    CHECK(result.error.ends_with("cannot start it: no such program"));
}

TEST_CASE_FIXTURE(Scene, "retry runs the failed and the cancelled tasks, and only those") {
    ups(2);
    failing = {2};
    task_time = [](std::uint64_t task) { return task == 3 ? 1h : 1s; };
    const JobHandle job = submit(3);
    world.run_for(5s);
    CHECK_THROWS_WITH_AS(job.forget(), doctest::Contains("has not ended"), Error);
    const JobStatus cancelled = job.cancel();
    CHECK(std::tuple(cancelled.tasks.succeeded, cancelled.tasks.failed,
                     cancelled.tasks.cancelled) == std::tuple(1, 1, 1));

    failing.clear();
    task_time = [](std::uint64_t) { return 1s; };
    job.retry();
    CHECK(job.wait().state == State::succeeded);
    CHECK(std::vector{starts[1].size(), starts[2].size(), starts[3].size()} ==
          std::vector<std::size_t>{1, 2, 2});
    CHECK(results(job)[1].attempts == 2);
}

TEST_CASE_FIXTURE(Scene, "what a cancelled task has printed is stored, until a retry") {
    ups(3);
    task_time = [](std::uint64_t) { return 1h; };
    const JobHandle job = submit(50);
    world.run_for(5s);
    job.cancel();
    std::string log;
    CHECK(job.log(1, [&](const LogPiece& piece) { log += piece.output; }) == State::cancelled);
    CHECK(log.starts_with("1#"));

    heal();
    lead().kill();
    heal();
    for (const TaskResult& result : results(job)) {
        CHECK(result.state == State::cancelled);
        CHECK(result.output.empty() == !starts.contains(result.task));
    }
    job.retry();
    CHECK(results(job, false).at(0).output.empty());
}

TEST_CASE_FIXTURE(Scene, "a task that runs on through a retry is not run twice") {
    ups(2);
    failing = {1, 2};
    task_time = [](std::uint64_t task) { return task == 1 ? 1s : 20s; };
    const JobHandle job = submit(2);
    world.run_for(5s);
    job.retry();
    CHECK(job.wait().tasks.failed == 2);
    CHECK(std::vector{starts[1].size(), starts[2].size()} == std::vector<std::size_t>{2, 1});
}

TEST_CASE_FIXTURE(Scene, "a forgotten job does not come back with a scheduler that missed it") {
    ups(3);
    const JobHandle job = submit(3);
    job.wait();
    Peer& away = follower();
    away.kill();
    job.forget();
    away.start();
    heal();
    for (Peer& peer : cluster.peers)
        if (&peer != &away) peer.kill();
    CHECK_THROWS_WITH_AS(std::ignore = job.status(), doctest::Contains("was forgotten"), Error);
}

TEST_CASE_FIXTURE(Scene, "a full grid refuses new jobs, and still serves and forgets old ones") {
    ups(2);
    const JobHandle job = submit(1);
    job.wait();
    follower().platter.is_nearly_full = true;
    world.run_for(1s);
    CHECK_THROWS_WITH_AS(submit(1), doctest::Contains("is nearly full"), Error);
    CHECK(results(job).size() == 1);
    job.forget();
    CHECK(grid().jobs().empty());
}

TEST_CASE_FIXTURE(Scene,
                  "the results so far of a huge, running job are all there, and take no time") {
    ups(2);
    task_time = [](std::uint64_t task) {
        return task > 30'000 ? Duration(1h) : task % 10'000 == 1 ? 3s : 10us;
    };
    failing = {7, 20'007};
    const JobHandle job = submit(1'000'000'000);
    world.run_for(30s);
    const auto count = [&](State state) {
        std::uint64_t found = 0;
        for (ResultReader reader = job.read({.follow = false, .only = state});
             reader.next() != nullptr;)
            ++found;
        return found;
    };
    const Duration before = world.now();
    CHECK(count(State::succeeded) == job.status().tasks.succeeded);
    CHECK(count(State::succeeded) > 20'000);
    CHECK(count(State::failed) == job.status().tasks.failed);
    CHECK(world.now() - before < 1s);
}

TEST_CASE_FIXTURE(Scene,
                  "from afar, workers stay busy and results come in order, with the last status") {
    cluster.wires.least_delay = cluster.wires.most_delay = 20ms;
    ups(3);
    task_time = [](std::uint64_t task) { return task % 1000 == 3 ? 900ms : 20ms; };
    constexpr std::uint64_t tasks = 3006;
    const Duration began = world.now();
    ResultReader reader = submit(tasks).read();
    std::uint64_t seen = 0;
    while (const TaskResult* result = reader.next()) REQUIRE(result->task == ++seen);
    CHECK(seen == tasks);
    CHECK(reader.status().state == State::succeeded);
    CHECK(world.now() - began < 1.3 * tasks * 20ms / 6);
}
