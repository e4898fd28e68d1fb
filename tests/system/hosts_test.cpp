// Grids of several hosts, each with its own network.
#include "../support/checks.hpp"
#include "harness/lan.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words calls{"--range", "1..3", "--lib", test_library, "--call", "identity"};

} // namespace

TEST_CASE("three machines survive the loss of one with its disk, and then of a second") {
    if (skips()) return;
    Lan lan(3);
    lan.start(3);
    const Machine& last = lan.host(3);
    const std::string job =
        last.submit({"--range", "1..6", "--shell",
                     "[ {} != 4 ] || " + until_exists(last.home.path("go")) + "; echo {}"});
    const std::string function_job = last.submit(calls);
    for (const std::size_t number : {1U, 2U}) {
        REQUIRE(last.sees_copies(job, 2));
        REQUIRE(last.sees_alive(2, "cache"));
        CHECK(last.peergrid({"wait", last.submit(calls)}).exit == 0);
        lan.plug(number, false);
        kill_now(lan.host(number).home.peers().front());
        fs::rename(lan.host(number).home.path("peer"), lan.host(number).home.path("gone"));
    }
    last.home.write("go", "");
    CHECK(last.peergrid({"wait", job}).exit == 0);
    check_prints(last.peergrid({"results", job}), "1\n2\n3\n4\n5\n6\n");
    check_prints(last.peergrid({"results", function_job}), "1\n2\n3\n");
}

TEST_CASE("both sides of a partition go on, and merge when it heals") {
    if (skips()) return;
    Lan lan(3);
    lan.start(3);
    lan.plug(1, false);
    Words jobs;
    for (const std::size_t side : {1U, 3U}) {
        jobs.push_back(lan.host(side).submit({"--", "hostname"}));
        CHECK(lan.host(side).peergrid({"wait", jobs.back()}).exit == 0);
    }
    lan.plug(1, true);
    // The two leads have met once one of them lists all three.
    REQUIRE(lan.host(3).sees([](const auto& peers) {
        return std::ranges::all_of(peers,
                                   [](const auto& peer) { return peer.at("state") == "alive"; });
    }));
    for (const std::size_t side : {1U, 3U}) {
        REQUIRE(
            lan.host(side).sees([](const auto& listed) { return listed.size() == 2; }, {"jobs"}));
        check_prints(lan.host(side).peergrid({"results", jobs[0]}), "h1\n");
        CHECK(lan.host(side).sees_copies(jobs[1], 2));
    }
}

TEST_CASE("a worker that can only dial out works through a failover, and is never promoted") {
    if (skips()) return;
    Lan lan(3);
    lan.start(2);
    Machine& hidden = lan.host(3);
    hidden.sh("nft 'add table ip nat_like; add chain ip nat_like in { type filter hook input "
              "priority 0; }; "
              "add rule ip nat_like in iifname eth0 tcp flags & (syn|ack) == syn drop'");
    const Child& worker = hidden.up({"--ticket", lan.ticket()});
    REQUIRE(hidden.sees_alive(3));
    kill_now(lan.host(1).home.peers().front());
    const std::string met = hidden.home.write("met", "");
    // Two tasks that wait for each other need both workers.
    const Ended ended = hidden.peergrid(
        {"submit", "--wait", "--range", "1..2", "--shell",
         fmt::format("hostname | tee -a {0}; until [ $(wc -l < {0}) = 2 ]; do sleep 0.02; done",
                     met)});
    CHECK(contains(ended.out, "h3"));
    CHECK(contains(ended.err, "the job has one copy"));
    CHECK_FALSE(contains(worker.err(), "promoted"));
}

TEST_CASE("a ticket whose addresses are all dead still works on the same LAN") {
    if (skips()) return;
    Lan lan(3);
    lan.start(2);
    kill_now(lan.host(1).home.peers().front());
    check_prints(
        lan.host(3).peergrid({"submit", "--wait", "--ticket", lan.ticket(), "--", "hostname"}),
        "h2\n");

    auto forged = nlohmann::json::parse(read_file(lan.ticket(), 10000));
    forged["key"] = std::string(64, 'a');
    const Machine& stranger = lan.add();
    const Ended ended =
        stranger.peergrid({"jobs", "--ticket", stranger.home.write("forged", forged.dump())});
    check_refused(ended, 3, "cannot reach the grid");
    CHECK_FALSE(contains(ended.err, "10.77.0.2"));
}

TEST_CASE("a grid on loopback multicasts nothing, and is found by a name with two addresses") {
    if (skips()) return;
    Lan lan(1);
    Machine& machine = lan.host(1);
    machine.sh("nft 'add table ip t; add chain ip t out { type filter hook output priority 0; }; "
               "add rule ip t out ip daddr 224.0.0.0/4 counter'");
    machine.sh("mount --bind " + machine.home.write("hosts", "::1 twice\n127.0.0.1 twice\n") +
               " /etc/hosts");
    machine.up({"--advertise", "twice"});
    REQUIRE(machine.sees_alive(1));
    CHECK(contains(read_file(machine.home.ticket(), 10000), "twice:7418"));

    TestGrid plain;
    plain.start("peer", {"up"}, machine.enter());
    const auto jobs = [&] {
        return Child(machine.enter() + Words{program, "jobs"}, plain.env()).wait().exit;
    };
    REQUIRE(eventually([&] { return jobs() == 0; }));
    kill_now(plain.peers().front());
    CHECK(jobs() == 3); // after searching for seconds
    CHECK(contains(machine.sh("nft list table ip t"), "counter packets 0 "));
}
