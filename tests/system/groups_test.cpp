// Eight work groups as real processes, under monitors at two sites.
#include <set>

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

struct EightGroups : TestGrid {
    EightGroups() {
        start("top", {"monitor", "--listen", "127.0.0.1:0"});
        await_peers(1);
        for (const char* site : {"eu", "us"}) start(site, {"monitor", "--site", site});
        for (int number = 1; number <= 8; ++number) {
            const std::string name = fmt::format("g{}", number);
            start(name,
                  {"up", "--group", name, "--site", (number <= 4 ? "eu/" : "us/") + name, "--cpus",
                   "1", "--memory", fmt::format("{}G", number), "--label", "lab=" + name});
        }
        await_peers(11);
        REQUIRE(eventually([&] {
            return std::ranges::all_of(std::array{1, 2, 3, 4, 5, 6, 7, 8}, [&](int number) {
                const std::string job = submit(
                    {"--where", fmt::format("lab=g{}", number), "--lines", "-", "--", "true"});
                return run({"forget", job}).exit == 0 &&
                       job.starts_with(fmt::format("g{}-", number));
            });
        }));
    }

    [[nodiscard]] std::set<std::string> workers_of(const std::string& job) const {
        std::set<std::string> ids;
        for (const auto& result : results(job)) ids.insert(result.at("peer").get<std::string>());
        return ids;
    }
};

} // namespace

TEST_CASE_FIXTURE(EightGroups, "eight groups place, borrow, list, and outlive one of them") {
    const Ended placed = run({"submit", "--site", "eu/g1", "--memory", "8G", "--name", "big",
                              "--explain", "--shell", "echo made > f"});
    CHECK(placed.out.starts_with("g8-"));
    for (const char* step : {" at eu\n", "the lead of group g1",
                             "group g1 at eu/g1: no worker fits", "placed in group g8"})
        CHECK_MESSAGE(contains(placed.err, step), placed.err);
    check_prints(
        run({"submit", "--wait", "--group", "g2", "--input-job", "big", "--shell", "cat */1/f"}),
        "made\n");

    // Each task waits until all eight run, and reads a file that only its group's cache has.
    write("data", std::string(100'000, 'x'));
    write("started", "");
    const std::string job =
        submit({"--site", "us/g5", "--range", "1..8", "--input", "data", "--shell",
                fmt::format("echo >> {0}; until [ $(wc -l < {0}) -ge 8 ]; do sleep 0.05; done; "
                            "cat data data data",
                            path("started").native())});
    CHECK(run({"wait", job}).exit == 0);
    CHECK(workers_of(job).size() == 8);
    CHECK(run({"results", job}).out.size() == 8 * 300'000);
    CHECK(json({"status", "last"}).at("id") == job);
    CHECK(json({"jobs"}).size() == 3);

    CHECK(json({"peers", "--where", "memory>=6G, site=us, role=worker, load<10000"}).size() == 3);
    CHECK(json({"peers", "--where", "role=worker", "--limit", "5"}).size() == 5);
    CHECK(contains(run({"peers", "--tree"}).out, "\n  site g3\n    group g3\n      "));
    CHECK(contains(run({"peers", "--tree", "--by", "role"}).out, "\nworkers\n  site eu\n"));
    check_refused(run({"peers", "--where", "free_memory>4"}), 2, "needs its unit");
    check_refused(run({"submit", "--where", "load<1", "--", "true"}), 2, "only `peergrid peers`");
    check_refused(run({"submit", "--group", "g9", "--", "true"}), 2, "no group g9");

    for (Peer& peer : peers())
        if (peer.name == "g8" || peer.name == "eu") kill_now(peer);
    check_prints(run({"submit", "--wait", "--site", "eu/g3", "--", "echo", "on"}), "on\n");
    const std::string waiting = submit({"--memory", "9G", "--", "echo", "late"});
    start("late", {"up", "--group", "g4", "--memory", "9G"});
    CHECK(run({"wait", waiting}).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "bad groups and sites are refused, and a folder stays with its jobs") {
    check_refused(run({"up", "--group", "my lab"}), 2, "--group 'my lab' is no name");
    check_refused(run({"up", "--site", "eu/../x"}), 2, "--site 'eu/../x'");
    start("a", {"up", "--group", "lab", "--listen", "127.0.0.1:0"});
    await_peers(1);
    CHECK(submit({"--", "true"}).starts_with("lab-"));
    kill_now(peers().front());
    check_refused(run({"up", "--dir", path("a"), "--group", "other"}), 2,
                  "holds jobs or files of group lab");
}
