// One bad peer, route or job stalls nothing else, and job state is right in any order of events.
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

void cut_route(Cluster& cluster, const Peer& a, const Peer& b) {
    cluster.wires.block(a.address, b.address);
    cluster.wires.block(b.address, a.address);
}

// Each task leaves an output that goes to the caches.
struct UploadScene : Scene {
    UploadScene() {
        cluster.behaviour = [this](Peer& peer, const Start& start) {
            TaskResult result{.state = State::succeeded,
                              .time = 100ms,
                              .output = std::to_string(++executions),
                              .attachments = fmt::format("output {}", executions)};
            referee.on_task_start(peer, start, result);
            return result;
        };
    }
};

} // namespace

TEST_CASE_FIXTURE(Scene, "a spec of 1 MiB is sent once to a worker with 300 cpus") {
    front();
    worker({.host = "w", .cpus = 300});
    std::size_t spec_bytes = 0;
    cluster.wires.tamper = [&](const std::string& frame) {
        spec_bytes += frame.size() > limits::MiB ? frame.size() : 0;
    };
    const JobHandle job = submit(900, 1s, {.env = {"LARGE=" + std::string(limits::MiB, 'x')}});
    CHECK(job.wait().tasks.succeeded == 900);
    CHECK(results(job).size() == 900);
    // To the leader, to the worker, and once back to the client.
    CHECK(spec_bytes / limits::MiB == 3);
}

TEST_CASE_FIXTURE(UploadScene,
                  "uploads wait for the replacement of a full cache, and no task fails") {
    ups(4);
    const JobHandle job = submit(400);
    world.run_for(1s);
    Peer& full = lead();
    REQUIRE(full.plays(Role::cache));
    full.platter.is_nearly_full = true;
    CHECK(job.wait().tasks.succeeded == 400);
    CHECK(executions == 400);
    CHECK(&lead() != &full);
}

TEST_CASE_FIXTURE(UploadScene, "a worker sends both copies if the caches cannot reach each other") {
    front();
    const Peer& first = add({"c1", Role::cache});
    const Peer& second = add({"c2", Role::cache});
    worker({.host = "w"});
    world.run_for(1s);
    cut_route(cluster, first, second);
    CHECK(submit(10).wait().tasks.succeeded == 10);
    CHECK(first.platter.chunks.size() == 10);
    CHECK(second.platter.chunks.size() == 10);
}

TEST_CASE_FIXTURE(UploadScene,
                  "a worker that is lost during an upload is not counted against the task") {
    front();
    Peer& cache = add({"c", Role::cache});
    world.run_for(1s);
    cache.kill();
    const JobHandle job = submit(1);
    for (std::uint64_t count = 1; count <= limits::lost_workers_per_task; ++count) {
        Peer& uploader = worker({.host = fmt::format("w{}", count)});
        until([&] { return executions == count; });
        world.run_for(1s);
        uploader.kill();
    }
    cache.start();
    worker({.host = "last"});
    CHECK(job.wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(Scene, "from the third lost worker on, each loss uses a retry") {
    front();
    const JobHandle job = submit(1, 1h, {.policy = {.retries = 2}});
    for (std::uint64_t count = 1; count <= 5; ++count) {
        CHECK_FALSE(has_ended(job.status().state));
        Peer& victim = worker({.host = fmt::format("w{}", count)});
        until([&] { return executions == count; });
        world.run_for(1s);
        victim.kill();
    }
    CHECK(job.wait().failures.at(0).error == "5 workers were lost while running it");
}

TEST_CASE_FIXTURE(Scene, "a client's succeeded count never decreases when it changes leaders") {
    ups(2);
    task_time = [](std::uint64_t) { return 100ms; };
    const JobHandle job = submit(1000);
    Peer& second = follower();
    // The first leader goes on alone for a while, and the client then follows the higher epoch.
    second.set_paused(true);
    cut_off(second, false);
    world.run_for(10s);
    std::uint64_t count = job.status().tasks.succeeded;
    REQUIRE(count > 50);
    second.set_paused(false);
    job.wait([&](const JobStatus& status) {
        REQUIRE(status.tasks.succeeded >= count);
        count = status.tasks.succeeded;
    });
    CHECK(&lead() == &second);
}

TEST_CASE_FIXTURE(Scene, "an upload outlasts two hours between rows") {
    ups(2);
    constexpr std::uint64_t row_count = limits::row_chunk_rows + 2;
    std::uint64_t made = 0;
    const rows::Values rows{[&](std::string& cbor) {
        if (made == row_count - 1) world.run_for(2h);
        if (made < row_count) encode(made, cbor);
        return made++ < row_count;
    }};
    CHECK(grid().submit(Program{{"/task"}}, {rows}).status().tasks.total == row_count);
}

TEST_CASE_FIXTURE(Scene, "heartbeats and tasks go on while a scheduler reopens its log") {
    ups(3);
    const JobHandle job = submit(60);
    Peer& sick = follower();
    sick.platter.health = Platter::Health::failing;
    until([&] { return !sick.plays(Role::scheduler); });
    // The reopening now takes as long as the job.
    sick.platter.health = Platter::Health::hanging;
    CHECK(job.wait().tasks.succeeded == 60);
    CHECK(executions == 60);
    CHECK(starts.at(60).size() == 1);
    CHECK(std::ranges::count(history, &sick, &Started::peer) >= 15);
}

TEST_CASE_FIXTURE(Scene, "an exception in a handler is logged as an internal error") {
    ups(1);
    std::string logged;
    world.on_error = [&](std::string_view, std::string_view text) { logged = text; };
    bool has_thrown = false;
    lead().on_send = [&](wire::Message::Reader message) {
        if (message.isReply() && !std::exchange(has_thrown, true)) throw std::logic_error("a bug");
    };
    std::ignore = grid().peers();
    CHECK(logged == "closed a link after an internal error: a bug");
}
