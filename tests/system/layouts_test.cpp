// Layouts of roles and groups, and peers that are started twice, stopped together or removed.
#include "../support/checks.hpp"

#include <csignal>

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words any_port{"--listen", "127.0.0.1:0"};

auto count_peers(const nlohmann::json& peers, const char* field, const nlohmann::json& value) {
    return std::ranges::count(peers, value, [&](const auto& peer) { return peer.at(field); });
}

} // namespace

TEST_CASE("two monitors and one group run the sum job, whichever monitor is dialled") {
    for (int round = 0; round < 4; ++round) {
        TestGrid grid;
        grid.start("monitor-1", Words{"monitor"} + any_port);
        grid.await_peers(1);
        grid.start("monitor-2", Words{"monitor"} + any_port);
        grid.await_peers(2);
        const auto monitors = grid.json({"peers"});
        grid.start("up", {"up", "--group", "g0"});
        CHECK(grid.submit({"--", "echo", "x"}).starts_with("g0-"));
        const Ended sum = Child({BUILD_DIR "/bin/sum"}, grid.env()).wait();
        CHECK_MESSAGE(contains(sum.out, "500500"), sum.err);

        // Without a home, the client knows only the ticket's address.
        auto ticket = nlohmann::json::parse(read_file(grid.ticket(), 10000));
        for (const auto& monitor : monitors) {
            ticket["addresses"] = monitor.at("addresses");
            const std::string path = grid.write("one.ticket", ticket.dump());
            CHECK(eventually([&] {
                const Ended ended =
                    Child({"env", "-i", program, "peers", "--json", "--ticket", path}).wait();
                return ended.exit == 0 && nlohmann::json::parse(ended.out).size() == 3;
            }));
            check_prints(Child({"env", "-i", program, "submit", "--wait", "--ticket", path, "--",
                                "echo", "x"})
                             .wait(),
                         "x\n");
        }
    }
}

TEST_CASE("after `down` of three peers, one restarts without a warning") {
    for (int round = 0; round < 3; ++round) {
        TestGrid grid;
        grid.start_ups(3, {"--cpus", "1"});
        CHECK(grid.run({"submit", "--wait", "--", "true"}).exit == 0);
        CHECK(grid.run({"down"}).exit == 0);
        grid.start("up-1", {"up"});
        grid.await_peers(1);
        const auto peers = grid.json({"peers"});
        CHECK(count_peers(peers, "left", true) == std::ssize(peers) - 1);
        const Ended jobs = grid.run({"jobs"});
        CHECK(jobs.err == "");
        CHECK(lines_of(jobs.out).size() == 2);
    }
}

TEST_CASE_FIXTURE(TestGrid, "`remove` refuses a group that is not down") {
    start_ups(1);
    start("solo", {"up", "--group", "solo"});
    await_peers(2);
    check_refused(run({"remove", "--group", "solo"}), 2, "is not lost");
    check_refused(run({"remove", "--group", "other"}), 2, "no group named 'other' is down");
    check_refused(run({"remove"}), 2, "give the ID of a lost peer, or --group NAME");
}

TEST_CASE_FIXTURE(TestGrid, "`remove` ends the wait for a group that will never return") {
    start("monitor", Words{"monitor"} + any_port);
    await_peers(1);
    start("up", {"up", "--cpus", "1"});
    start("solo", {"worker", "--cpus", "1", "--group", "solo"});
    await_peers(3);
    CHECK(run({"submit", "--group", "solo", "--wait", "--", "true"}).exit == 0);
    kill_now(peers().back());
    REQUIRE(eventually([&] { return count_peers(json({"peers"}), "state", "lost") == 1; }));
    CHECK(run({"remove", "--group", "solo"}).exit == 0);
    CHECK(run({"jobs"}).err == "");
    CHECK(json({"peers"}).size() == 2);

    start("solo", {"worker", "--cpus", "1", "--group", "solo"});
    CHECK(eventually([&] { return json({"jobs"}).size() == 1; }));
}

TEST_CASE_FIXTURE(TestGrid, "beside another worker, `up` restarts the peer that stores the jobs") {
    CHECK(run({"up", "--detach", "--listen", "127.0.0.1:0"}).exit == 0);
    CHECK(run({"submit", "--wait", "--", "true"}).exit == 0);
    CHECK(run({"down"}).exit == 0);
    SUBCASE("after a worker") {
        CHECK(run({"worker", "--detach", "--no-promote"}).exit == 0);
        CHECK(run({"up", "--detach"}).exit == 0);
    }
    SUBCASE("among several at once") {
        shell("for i in 1 2 3 4; do peergrid up --detach & done; wait");
    }
    CHECK(json({"jobs"}).size() == 1);
    CHECK(run({"submit", "--wait", "--", "true"}).exit == 0);
    CHECK(json({"peers", "--where", "role=worker"}).size() == 1);
    CHECK(run({"down"}).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "`remove` ends the wait for a scheduler that will never return") {
    start_ups(2, {"--cpus", "1"});
    CHECK(run({"submit", "--wait", "--", "true"}).exit == 0);
    const std::string live = json({"peers"}).at(0).at("id");
    const std::string other = json({"peers"}).at(1).at("id");
    check_refused(run({"remove", other}), 2, "is not lost");
    check_refused(run({"remove", "nobody"}), 2, "no peer has the ID 'nobody'");
    for (Peer& peer : peers()) peer.process->signal(SIGSTOP);
    for (Peer& peer : peers()) kill_now(peer);

    start("up-1", {"up"});
    REQUIRE(eventually([&] { return count_peers(json({"peers"}), "state", "lost") == 1; }));
    CHECK(run({"jobs"}).err != "");
    check_refused(run({"status", "a name"}), 3, "is unavailable");
    CHECK(run({"remove", other}).exit == 0);
    for (int restart = 0; restart < 2; ++restart) {
        CHECK(eventually([&] { return run({"jobs"}).err.empty(); }));
        CHECK(json({"peers"}).size() == 1);
        CHECK(json({"peers"}).at(0).at("id") == live);
        run({"down"});
        start("up-1", {"up"});
    }
    start("up-2", {"up"});
    await_peers(2);
}

TEST_CASE_FIXTURE(TestGrid, "a job is stored in the group that can keep two copies") {
    start("small", Words{"up", "--cpus", "1", "--group", "small", "--label", "rare=1"} + any_port);
    await_peers(1);
    for (const char* name : {"a", "b", "c"}) start(name, {"up", "--cpus", "1", "--group", "large"});
    await_peers(4);
    REQUIRE(eventually([&] { return submit({"--", "true"}).starts_with("large-"); }));
    for (const Words& options : {Words{}, Words{"--where", "rare"}}) {
        const std::string job = submit(options + Words{"--", "true"});
        CHECK(job.starts_with("large-"));
        CHECK(run({"wait", job}).exit == 0);
        CHECK(json({"status", job}).at("copies") == 2);
    }
}

TEST_CASE_FIXTURE(TestGrid, "a second `up` starts no worker unless it states its cpus") {
    const Child& first = start("first", Words{"up"} + any_port);
    await_peers(1);
    const Ended second = run({"up", "--detach"});
    CHECK(second.exit == 0);
    CHECK(contains(second.err, fmt::format("with pid {}", first.pid())));
    CHECK(json({"peers"}).size() == 1);
    start("third", {"up", "--cpus", "1"});
    await_peers(2);
}

TEST_CASE_FIXTURE(TestGrid, "four copies of a worker's state directory are four workers") {
    start("monitor", Words{"monitor"} + any_port);
    await_peers(1);
    for (const char* role : {"scheduler", "cache"}) start(role, {role});
    Child& original = start("image", {"worker", "--cpus", "2", "--no-promote"});
    await_peers(4);
    original.signal(SIGTERM);
    original.wait();
    const std::string starts = write("starts", "");
    const std::string job = submit(
        {"--range", "1..8", "--shell", "echo {} >> " + starts + "; " + until_exists(path("go"))});
    for (const char* name : {"a", "b", "c", "d"}) {
        fs::copy(path("image"), path(name), fs::copy_options::recursive);
        start(name, {"worker"});
    }
    await_peers(7);
    await_lines(starts, 8);
    write("go", "");
    CHECK(run({"wait", job}).exit == 0);
    CHECK(lines_of(read_file(starts, 1000)).size() == 8);
}

TEST_CASE_FIXTURE(TestGrid,
                  "a job is cancelled if its dependency is forgotten while it reads rows") {
    start_ups(1);
    const std::string first = submit({"--", "sleep", "600"});
    const Grid grid = connect();
    bool has_row = false;
    const rows::Values rows{[&](std::string& cbor) {
        if (std::exchange(has_row, true)) return false;
        run({"cancel", first});
        REQUIRE(run({"forget", first}).exit == 0);
        encode(1, cbor);
        return true;
    }};
    const JobStatus status =
        grid.submit(Program{{"echo", "{}"}}, {rows}, {.policy = {.after = {first}}}).wait();
    CHECK(status.state == State::cancelled);
    CHECK(contains(status.reason, "was forgotten"));
}

TEST_CASE_FIXTURE(TestGrid, "a worker with few descriptors is assigned only what it can run") {
    start("monitor", Words{"monitor"} + any_port);
    await_peers(1);
    for (const char* role : {"scheduler", "cache"}) start(role, {role});
    start("limited", {"worker", "--cpus", "64", "--no-promote"}, {"prlimit", "--nofile=256"});
    start("idle", {"worker", "--cpus", "32", "--no-promote"});
    await_peers(5);
    // They end only if all 40 run at once: 8 on the first worker, and 32 on the second.
    const std::string starts = write("starts", "");
    CHECK(
        run({"submit", "--wait", "--range", "1..40", "--shell",
             fmt::format("echo >> {0}; until [ $(wc -l < {0}) = 40 ]; do sleep 0.2; done", starts)})
            .exit == 0);
}
