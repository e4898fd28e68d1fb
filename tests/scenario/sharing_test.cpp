// Which tasks run where, and when.
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

constexpr std::int64_t endless = 1'000'000'000;
constexpr std::uint64_t GiB = 1 << 30;

std::uint64_t running(const JobHandle& job) {
    return job.status().tasks.running;
}

} // namespace

TEST_CASE_FIXTURE(Scene,
                  "a job that fits nowhere says why, and runs when a worker joins that fits") {
    front();
    worker({.host = "small", .cpus = 8});
    const JobHandle job = submit(2, 1s, {.needs = {.cpus = 64}});
    for (const JobStatus& status : {job.at_submission(), job.status()}) {
        CHECK(status.fits_nowhere);
        CHECK(status.reason == "each task needs 64 cpus, and the largest worker has 8 cpus");
    }
    CHECK(submit(8, 1s, {}).wait().state == State::succeeded);
    worker({.host = "large", .cpus = 64});
    CHECK(job.wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(Scene, "each resource bounds how many tasks run at once") {
    front();
    worker({.host = "w",
            .cpus = 12,
            .extras = {.memory = 10 * GiB, .gpus = 4, .named = {{"seats", 7}}}});
    for (const auto& [needs, fit] :
         std::vector<std::pair<Needs, std::uint64_t>>{{{}, 12},
                                                      {{.cpus = 5}, 2},
                                                      {{.memory = 3 * GiB}, 3},
                                                      {{.gpus = 1}, 4},
                                                      {{.gpus = 3}, 1},
                                                      {{.resources = {{"seats", 2}}}, 3}}) {
        const JobHandle job = submit(100, 1h, {.needs = needs});
        world.run_for(1s);
        CHECK(running(job) == fit);
        CHECK(job.status().reason.ends_with(fmt::format("room for {} at a time", fit)));
        job.cancel();
        // Short tasks queue up on the worker, and the referee sees that they do not overbook it.
        CHECK(submit(3000, 100us, {.needs = needs}).wait().state == State::succeeded);
    }
}

TEST_CASE_FIXTURE(Scene, "--where picks workers, and only their refusals count") {
    front();
    worker({.host = "plain"});
    Peer& fast = worker({.host = "fast", .labels = {{"disk", "ssd"}}});
    CHECK(submit(20, 1s, {.needs = {.where = "disk=ssd"}}).wait().state == State::succeeded);
    CHECK(std::ranges::count(history, &fast, &Started::peer) == 20);
    CHECK(submit(1, 1s, {.needs = {.where = "disk=tape"}}).at_submission().reason ==
          "--where 'disk=tape' matches none of the group's 2 workers: they have disk=ssd");
    fast.launcher().refusal = Refusal{"no such program", true};
    CHECK(submit(5, 1s, {.needs = {.where = "disk=ssd"}}).wait().tasks.failed == 5);
}

TEST_CASE_FIXTURE(Scene, "tasks that wait for GPUs keep no cpu from tasks of lower priority") {
    front();
    worker({.host = "w", .cpus = 8, .extras = {.memory = 64 * GiB, .gpus = 1}});
    const JobHandle gpu = submit(
        50, 10s, {.needs = {.cpus = 2, .memory = GiB, .gpus = 1}, .policy = {.priority = 9}});
    const JobHandle cpu = submit(endless, 3s, {.needs = {.memory = GiB}});
    for (int look = 0; look < 10; ++look) {
        world.run_for(7100ms);
        CHECK(std::pair(running(gpu), running(cpu)) == std::pair(1UL, 6UL));
    }
}

TEST_CASE_FIXTURE(Scene, "a small job starts at once behind a huge one, and both advance") {
    front();
    worker({.host = "w", .cpus = 1});
    const JobHandle huge = submit(200'000, 100us, {});
    world.run_for(1s);
    const Duration before = world.now();
    const JobHandle small = submit(10, 100us, {});
    std::ignore = small.read().next();
    CHECK(world.now() - before < 100ms);
    const std::uint64_t done = huge.status().tasks.succeeded;
    small.wait();
    CHECK(world.now() - before < 300ms);
    world.run_for(100ms);
    CHECK(huge.status().tasks.succeeded > done);
}

TEST_CASE_FIXTURE(Scene, "a job whose tasks turn long does not keep what it had queued") {
    front();
    worker({.host = "w", .cpus = 2});
    task_time = [](std::uint64_t task) { return task < 5000 ? Duration(50us) : 60s; };
    submit(endless);
    world.run_for(5s);
    const Duration before = world.now();
    submit(1, 1s, {}).wait();
    CHECK(world.now() - before < 62s);
}

TEST_CASE_FIXTURE(Scene, "a big task is not starved, and does not leave the pool idle") {
    front();
    for (const char* host : {"a", "b", "c"}) worker({.host = host, .cpus = 4});
    task_time = [](std::uint64_t task) { return Duration(1s) + task % 7 * 300ms; };
    const JobHandle small = submit(endless);
    world.run_for(10s);
    const Duration before = world.now();
    const JobHandle big = submit(1, 1s, {.needs = {.cpus = 4}});
    while (big.status().state == State::waiting) {
        CHECK(running(small) >= 8);
        world.run_for(100ms);
    }
    CHECK(world.now() - before < 6s);

    small.cancel();
    submit(endless, 200us, {});
    world.run_for(200ms);
    CHECK(submit(3, 1ms, {.needs = {.cpus = 4}}).wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(Scene, "priority comes first; then owners share equally, and then their jobs") {
    front();
    for (const char* host : {"a", "b", "c"}) worker({.host = host, .cpus = 4});
    const std::vector jobs{submit(endless, 7s, {}, "ann"), submit(endless, 2s, {}, "ann"),
                           submit(endless, 3s, {}, "ann"), submit(endless, 11s, {}, "bob")};
    const auto shares = [&] {
        world.run_for(30500ms);
        std::vector<std::uint64_t> counts;
        for (const JobHandle& job : jobs) counts.push_back(running(job));
        return counts;
    };
    CHECK(shares() == std::vector<std::uint64_t>{2, 2, 2, 6});
    const JobHandle urgent = submit(endless, 5s, {.policy = {.priority = 1}}, "ann");
    CHECK(shares() == std::vector<std::uint64_t>{0, 0, 0, 0});
    CHECK(running(urgent) == 12);
}

TEST_CASE_FIXTURE(Scene, "jobs take turns at a single cpu") {
    front();
    worker({.host = "w", .cpus = 1});
    const std::vector jobs{submit(99, 1s, {}), submit(99, 1s, {}), submit(99, 1s, {})};
    world.run_for(30500ms);
    for (const JobHandle& job : jobs) CHECK(job.status().tasks.succeeded == 10);
}

TEST_CASE_FIXTURE(
    Scene, "a follower never runs if its predecessor is cancelled and forgotten in a failover") {
    for (const char* host : {"s1", "s2"}) add({host, Role::monitor}), add({host, Role::scheduler});
    Peer& silent = worker({.host = "w1"});
    worker({.host = "w2"});
    heal();
    const JobHandle first = submit(1, 1h, {});
    const JobHandle second = submit(1, 1s, {.policy = {.after = {first.id()}}});
    silent.set_paused(true);
    lead().kill();
    first.cancel();
    first.forget();
    CHECK(second.wait().state == State::cancelled);
}

TEST_CASE_FIXTURE(Scene, "--after waits for a success, also through a failover") {
    ups(3);
    const JobHandle first = submit(2, 20s, {.name = "first"});
    const JobHandle second = submit(2, 1s, {.policy = {.after = {"first"}}});
    CHECK(second.status().reason == "job " + first.id() + " must succeed first");
    lead().kill();
    CHECK(second.wait().state == State::succeeded);
    CHECK(std::ranges::find(history, second.id(), &Started::job)->at > 20s);

    failing = {2};
    const JobHandle bad = submit(2, 30s, {});
    const JobHandle after_bad = submit(1, 1s, {.policy = {.after = {bad.id()}}});
    const JobStatus last = submit(1, 1s, {.policy = {.after = {after_bad.id()}}}).wait();
    CHECK(last.state == State::cancelled);
    CHECK(last.reason == "job " + after_bad.id() + ", which it was to follow, did not succeed");
    failing.clear();
    CHECK_THROWS_WITH_AS(after_bad.retry(), doctest::Contains("has not succeeded"), Error);
    bad.retry();
    after_bad.retry();
    CHECK(after_bad.wait().state == State::succeeded);
    CHECK_THROWS_WITH_AS(submit(1, 1s, {.policy = {.after = {"nothing"}}}),
                         doctest::Contains("no such job"), Error);
}

TEST_CASE_FIXTURE(Scene,
                  "a worker gets no task that would outlive it, and its end costs no attempt") {
    front();
    const Peer& brief = worker({.host = "brief", .cpus = 4, .terms = {.lifetime = 30s}});
    const JobHandle bounded = submit(1, 1s, {.policy = {.timeout = 60s}});
    CHECK(bounded.at_submission().reason ==
          "--timeout is 1m, and no worker that fits has more than 30s left to live");
    const JobHandle open = submit(2, 100s, {});
    until([&] { return !brief.is_running(); });
    CHECK(executions == 2);
    worker({.host = "lasting"});
    for (const JobHandle& job : {bounded, open})
        for (const TaskResult& result : results(job))
            CHECK(std::pair(result.state, result.attempts) == std::pair(State::succeeded, 1U));
}

TEST_CASE_FIXTURE(Scene, "a peer that is about to expire is not promoted") {
    ups(1);
    const Peer& brief = add({.host = "brief", .terms = {.lifetime = 60s}});
    submit(1, 1s, {}).wait();
    world.run_for(20s);
    CHECK_FALSE(brief.member().is_holder());
}

TEST_CASE_FIXTURE(Scene, "a draining worker finishes what runs, and starts nothing") {
    ups(2);
    const JobHandle job = submit(12, 100s, {});
    until([&] { return executions == 4; });
    Peer& leaving = lead();
    leaving.drain();
    job.wait();
    CHECK_FALSE(leaving.is_running());
    CHECK(executions == 12);
    CHECK(std::ranges::count(history, &leaving, &Started::peer) == 2);
}
