#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "after a rekey the old ticket is refused, and jobs and tasks go on") {
    start_ups(2, {"--label", "near=1"});
    const std::string old = path("old.ticket");
    REQUIRE(run({"invite", old}).exit == 0);
    TestGrid other;
    const Child& outsider = other.start("worker", {"worker", "--no-promote", "--ticket", old});
    await_peers(3);
    const std::string job = submit(
        {"--where", "near=1", "--shell",
         "echo >> " + write("starts", "") + "; " + until_exists(path("go")) + "; echo done"});
    await_lines(path("starts"), 1);
    const auto watcher = other.launch({"wait", job});

    const Ended rekeyed = run({"rekey"});
    CHECK(rekeyed.exit == 0);
    CHECK(contains(rekeyed.err, "2 peers here took it"));
    check_refused(other.run({"jobs"}), 3, "does not share this ticket's key");
    await_peers(2);
    write("go", "");
    CHECK(run({"wait", job}).exit == 0);
    check_prints(run({"results", job}), "done\n");
    CHECK(lines_of(read_file(path("starts"), 100)).size() == 1);
    CHECK_FALSE(contains(watcher->err(), "succeeded"));

    // The other machine's peer takes the new key as it runs.
    check_prints(other.run({"rekey", "--from", ticket(), "--json"}),
                 "{\"new_key\":true,\"peers\":1}\n");
    await_peers(3);
    CHECK_FALSE(outsider.has_ended());
    check_prints(other.run({"results", job}), "done\n");
    check_refused(other.run({"rekey", "--from", old}), 2, "is no newer");
}

TEST_CASE_FIXTURE(TestGrid,
                  "peers that were stopped take the new key, even if given the old ticket") {
    start_ups(1);
    const std::string old = path("old.ticket");
    REQUIRE(run({"invite", old}).exit == 0);
    const std::string job = submit({"--", "echo", "kept"});
    TestGrid other;
    other.start("worker", {"worker", "--no-promote", "--ticket", old});
    await_peers(2);
    CHECK(run({"wait", job}).exit == 0);
    CHECK(other.run({"down"}).exit == 0);
    CHECK(run({"down"}).exit == 0);

    CHECK(run({"rekey"}).exit == 0);
    start("up-1", {"up", "--ticket", old});
    await_peers(1);
    check_prints(run({"results", job}), "kept\n");
    check_refused(run({"jobs", "--ticket", old}), 3, "does not share this ticket's key");

    other.start("worker", {"worker", "--ticket", ticket()});
    await_peers(2);
    CHECK(eventually([&] { return other.run({"results", job}).out == "kept\n"; }));
    for (const TestGrid* home : {static_cast<TestGrid*>(this), &other})
        CHECK((fs::status(home->ticket()).permissions() & fs::perms::all) ==
              (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE_FIXTURE(TestGrid, "rekey needs a ticket") {
    check_refused(run({"rekey"}), 3, "cannot read the ticket");
    start_ups(1);
    check_refused(TestGrid().run({"rekey", "--from", ticket()}), 2,
                  "no ticket or peer of that grid");
}
