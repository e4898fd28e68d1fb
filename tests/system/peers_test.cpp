// Starting and stopping peers, tickets and folders.
#include <set>

#include "../support/checks.hpp"
#include "net/listener.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

// Detached peers are not our children, so `down` ends them, whatever the test comes to.
struct DetachedGrid : TestGrid {
    ~DetachedGrid() { run({"down"}); }
    Ended detach(const Words& arguments) const {
        return run(arguments + Words{"--listen", "127.0.0.1:0", "--detach"});
    }
};

} // namespace

TEST_CASE_FIXTURE(DetachedGrid, "roles start in any order, even before there is a ticket") {
    for (const char* role : {"worker", "cache", "scheduler"})
        CHECK(contains(detach({role}).err, "waiting for the ticket"));
    CHECK(contains(detach({"monitor"}).err, "founded grid"));
    check_prints(
        run({"submit", "--wait", "--range", "7..7", "--lib", test_library, "--call", "identity"}),
        "7\n");
    await_peers(4);
    CHECK(fs::status(path("home")).permissions() == fs::perms::owner_all);
    CHECK((fs::status(ticket()).permissions() & fs::perms::all) ==
          (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE_FIXTURE(DetachedGrid,
                  "down keeps the state, and the folder remembers id, port and options") {
    REQUIRE(detach({"up", "--cpus", "5"}).exit == 0);
    const auto before = json({"peers"}).at(0);
    CHECK(before.at("roles").size() == 4);
    const std::string job = submit({"--", "echo", "kept"});
    CHECK(run({"wait", job}).exit == 0);
    CHECK(contains(run({"down"}).err, "stopped 1 peer"));
    CHECK_FALSE(is_running(before.at("pid")));
    check_refused(run({"status", job}), 3, "cannot reach the grid");

    REQUIRE(run({"up", "--detach"}).exit == 0);
    const auto after = json({"peers"}).at(0);
    for (const char* field : {"id", "addresses", "cpus"})
        CHECK(after.at(field) == before.at(field));
    check_prints(run({"results", job}), "kept\n");
}

TEST_CASE_FIXTURE(TestGrid, "of peers that race to found a grid, one does") {
    for (const char* name : {"a", "b", "c", "d"}) start(name, {"up", "--listen", "127.0.0.1:0"});
    await_peers(4);
    CHECK(std::ranges::count_if(peers(), [](const Peer& peer) {
              return contains(peer.process->err(), "founded");
          }) == 1);
}

TEST_CASE_FIXTURE(TestGrid, "a ticket lets another home in, and never replaces another grid's") {
    start_ups(1);
    const Ended invited = run({"invite", "lab.ticket"});
    CHECK(contains(invited.err, "only on loopback"));
    CHECK(fs::status(path("lab.ticket")).permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
    const std::string key = nlohmann::json::parse(run({"invite", "-"}).out).at("key");

    check_refused(run({"invite", write("notes", "precious")}), 2, "is no ticket");

    TestGrid guest;
    const Child& joiner = guest.start("up", {"up", "--ticket", path("lab.ticket")});
    guest.await_peers(2);
    CHECK_FALSE(contains(joiner.err() + peers().front().process->err(), key));

    TestGrid other;
    other.start_ups(1);
    const std::string own = read_file(other.ticket(), 10000);
    other.start("visitor", {"worker", "--ticket", path("lab.ticket")});
    await_peers(3);
    CHECK(read_file(other.ticket(), 10000) == own);
    CHECK(contains(other.run({"down", "--ticket", path("lab.ticket")}).err, "stopped 1 peer"));
    CHECK(other.peers().back().process->has_ended());
    kill_now(other.peers().front());
    check_refused(other.run({"up", "--dir", "up-1", "--ticket", path("lab.ticket")}), 2,
                  "belongs to grid");
}

TEST_CASE_FIXTURE(TestGrid, "a missing, damaged, wrong or newer ticket is refused") {
    check_refused(run({"jobs"}), 3, "cannot read the ticket");
    check_refused(run({"up", "--ticket", "typo"}), 3, "cannot read the ticket typo");
    start_ups(1);
    check_refused(run({"jobs", "--ticket", write("junk", "hello")}), 3, "is not a peergrid ticket");
    auto forged = nlohmann::json::parse(read_file(ticket(), 10000));
    forged["key"] = std::string(64, 'a');
    const std::string wrong = write("wrong", forged.dump());
    check_refused(run({"submit", "--ticket", wrong, "--", "true"}), 3,
                  "does not share this ticket's key");

    const TestGrid guest;
    check_refused(guest.run({"worker", "--ticket", wrong}), 3, "does not share this ticket's key");
    CHECK_FALSE(fs::exists(guest.ticket()));
    forged["peergrid_ticket"] = 2;
    check_refused(run({"jobs", "--ticket", write("newer", forged.dump())}), 3,
                  "has version 2, and this program reads up to version 1");
    CHECK(json({"jobs"}).empty());
}

TEST_CASE_FIXTURE(TestGrid, "a folder in use, or a port that is taken, is named") {
    start_ups(1);
    check_refused(run({"worker", "--dir", "up-1"}), 2, "is in use by the peer with pid");
    const Listener taken = Listener::open({"127.0.0.1", 0}, 0);
    check_refused(run({"cache", "--listen", taken.bound.address()}), 2, "Address already in use");
    check_refused(run({"cache", "--listen", "127.0.0.1:99999"}), 2, "no valid port");
    write("mine/scratch/thesis", "precious");
    check_refused(run({"worker", "--dir", "mine"}), 2, "is no peer's folder");
}

TEST_CASE_FIXTURE(TestGrid, "--redundancy, --no-promote and --advertise") {
    start_ups(3, {"--redundancy", "3"});
    await_copies(submit({"--", "true"}), 3);
    start("quiet", {"worker", "--no-promote"});
    start("known", {"cache", "--listen", "127.0.0.1:0", "--advertise", "localhost"});
    await_peers(5);
    std::multiset<std::string> hosts;
    for (const auto& peer : json({"peers"}))
        hosts.insert(
            peer.at("addresses").empty() ? "" : HostPort::parse(peer.at("addresses").at(0)).host);
    CHECK(hosts ==
          std::multiset<std::string>{"", "127.0.0.1", "127.0.0.1", "127.0.0.1", "localhost"});
}
