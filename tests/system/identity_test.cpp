// Machines whose addresses, names and routes change.
#include "../support/checks.hpp"
#include "harness/lan.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

bool advertises(const Machine& observer, const std::string& host) {
    return observer.sees([&](const auto& peers) {
        return std::ranges::any_of(peers, [&](const auto& peer) {
            return peer.at("state") == "alive" && contains(peer.at("addresses").dump(), host + ':');
        });
    });
}

} // namespace

TEST_CASE("a scheduler that returns with another address listens on it, and work goes on") {
    if (skips()) return;
    Lan lan(3);
    lan.start(2);
    const Machine& client = lan.host(3);
    const Words job{"submit", "--wait", "--ticket", lan.ticket(), "--", "echo", "x"};
    lan.plug(2, false);
    // It has then taken a higher epoch.
    REQUIRE(eventually([&] {
        return contains(lan.host(2).home.peers().front().process->err(), "leading group");
    }));
    lan.change_address(2, 102);
    lan.plug(2, true);
    CHECK(advertises(lan.host(1), "10.77.0.102"));
    check_prints(client.peergrid(job), "x\n");
    kill_now(lan.host(1).home.peers().front());
    check_prints(client.peergrid(job), "x\n");
}

TEST_CASE("a leader that nobody can dial steps down") {
    if (skips()) return;
    Lan lan(3);
    lan.start(2);
    lan.host(1).sh("nft 'add table ip firewall; add chain ip firewall in { type filter hook input "
                   "priority 0; }; "
                   "add rule ip firewall in iifname eth0 tcp flags & (syn|ack) == syn drop'");
    check_prints(lan.host(3).peergrid({"submit", "--wait", "--ticket", lan.host(2).home.ticket(),
                                       "--", "echo", "x"}),
                 "x\n");
    CHECK(contains(lan.host(1).home.peers().front().process->err(), "cannot dial this scheduler"));
}

TEST_CASE("a wildcard listener that starts before the network advertises the later address") {
    if (skips()) return;
    Lan lan(2);
    lan.host(1).sh("ip addr flush dev eth0");
    lan.host(1).up({"--listen", "0.0.0.0"});
    REQUIRE(advertises(lan.host(1), "127.0.0.1"));
    lan.change_address(1, 1);
    REQUIRE(advertises(lan.host(1), "10.77.0.1"));
    check_prints(lan.host(2).peergrid(
                     {"submit", "--wait", "--ticket",
                      lan.host(2).home.write("ticket", lan.host(1).peergrid({"invite", "-"}).out),
                      "--", "hostname"}),
                 "h1\n");
}

TEST_CASE("a machine with a new hostname is the same peer, with its jobs") {
    if (skips()) return;
    const Machine machine(true);
    machine.sh("hostname before");
    REQUIRE(machine.peergrid({"up", "--detach"}).exit == 0);
    const std::string job = machine.submit({"--", "echo", "kept"});
    CHECK(machine.peergrid({"wait", job}).exit == 0);
    const auto id = nlohmann::json::parse(machine.peergrid({"peers", "--json"}).out).at(0).at("id");
    machine.sh("hostname during");
    CHECK(machine.sees([](const auto& peers) { return peers.at(0).at("host") == "during"; }));
    CHECK(contains(machine.peergrid({"down"}).err, "stopped 1 peer"));
    machine.sh("hostname after");
    REQUIRE(machine.peergrid({"up", "--detach"}).exit == 0);
    check_prints(machine.peergrid({"results", job}), "kept\n");
    CHECK(machine.sees(
        [&](const auto& peers) { return peers.size() == 1 && peers.at(0).at("id") == id; }));
    machine.peergrid({"down"});
}

TEST_CASE("tasks of a worker that reaches no cache finish elsewhere, and status names both") {
    if (skips()) return;
    Lan lan(3);
    TestGrid& front = lan.host(1).home;
    front.start("monitor", {"monitor", "--listen", "10.77.0.1:7418"}, lan.host(1).enter());
    REQUIRE(lan.host(1).sees_alive(1, "monitor"));
    front.start("scheduler", {"scheduler"}, lan.host(1).enter());
    front.start("cache", {"cache", "--listen", "10.77.0.1:7500"}, lan.host(1).enter());
    REQUIRE(lan.host(1).sees_alive(1, "cache"));
    lan.host(2).sh("nft 'add table ip firewall; add chain ip firewall out { type filter hook "
                   "output priority 0; }; "
                   "add rule ip firewall out tcp dport 7500 drop'");
    for (const std::size_t number : {2U, 3U})
        lan.host(number).up({"--no-promote", "--ticket", front.ticket()});
    REQUIRE(lan.host(1).sees_alive(2));
    const std::string job =
        lan.host(1).submit({"--range", "1..6", "--shell", "head -c 1M /dev/urandom > f"});
    CHECK(lan.host(1).sees(
        [](const auto& status) {
            const std::string reason = status.at("reason").dump();
            return contains(reason, "on h2") && contains(reason, "10.77.0.1:7500");
        },
        {"status", job}));
    CHECK(lan.host(1).peergrid({"wait", job}).exit == 0);
}
