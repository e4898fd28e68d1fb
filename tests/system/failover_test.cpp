// Failures of real processes.
#include <set>

#include <fcntl.h>

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words some_calls{"--range", "1..20000", "--lib", test_library, "--call", "identity"};

std::size_t leads(const TestGrid& grid) {
    const auto peers = grid.json({"peers"});
    return static_cast<std::size_t>(
        std::ranges::count_if(peers, [](const auto& peer) { return peer.at("lead") == true; }));
}

} // namespace

TEST_CASE_FIXTURE(
    TestGrid, "the lead dies, then its successor: no task restarts, and no shown result is lost") {
    start_seven({"--no-promote"});
    start("scheduler-3", {"scheduler"});
    await_peers(8);
    const std::string starts = write("starts", "");
    const auto client = launch({"submit", "--wait", "--range", "1..6", "--shell",
                                "echo {} >> " + starts + "; [ {} -le 2 ] || " +
                                    until_exists(path("go")) + "; echo {} $$"});
    await_lines(starts, 4);
    REQUIRE(eventually([&] { return lines_of(client->out()).size() == 2; }));
    const std::string job = lines_of(client->err()).at(0);
    kill_now(lead());
    await_copies(job, 2);
    kill_now(lead());
    write("go", "");

    const Ended ended = client->wait();
    CHECK(lines_of(ended.out).size() == 6);
    check_prints(run({"results", job}), ended.out);
    CHECK(lines_of(read_file(starts, 1000)).size() == 6);
}

TEST_CASE_FIXTURE(TestGrid, "a frozen lead is replaced, and rejoins when it thaws") {
    start_ups(3);
    const std::string job =
        submit({"--range", "1..12", "--shell", until_exists(path("go")) + "; echo {} $$"});
    const Child& frozen = *lead().process;
    frozen.signal(SIGSTOP);
    write("go", "");
    CHECK(run({"wait", job}).exit == 0);
    const std::string shown = run({"results", job}).out;
    frozen.signal(SIGCONT);
    REQUIRE(eventually([&] { return contains(frozen.err(), "yielding the lead"); }));
    await_peers(3);
    await_copies(job, 3);
    CHECK(leads(*this) == 1);
    CHECK(lines_of(shown).size() == 12);
    check_prints(run({"results", job}), shown);
}

TEST_CASE_FIXTURE(
    TestGrid,
    "no ID and no result appears while the second scheduler is stopped and not given up") {
    start_seven({"--no-promote"});
    const std::string started = write("started", "");
    const auto follower =
        launch({"submit", "--wait", "--shell",
                "echo >> " + started + "; " + until_exists(path("go")) + "; echo result"});
    await_lines(started, 1);
    REQUIRE(eventually([&] { return !follower->err().empty(); }));
    const Child& first = *lead().process;
    playing("scheduler").at(1)->process->signal(SIGSTOP);
    write("go", "");
    const auto submitter = launch({"submit", "--", "true"});

    // The output is read first, so if there is any, the log must already tell of the loss.
    REQUIRE(eventually([&] { return !follower->out().empty() || !submitter->out().empty(); }));
    CHECK(contains(first.err(), "warning: lost"));
    check_prints(follower->wait(), "result\n");
    CHECK(contains(submitter->wait().err, "the job has one copy"));
}

TEST_CASE_FIXTURE(TestGrid, "every peer is killed at once, and they restart in the other order") {
    start_ups(3);
    const std::string done = submit(some_calls);
    CHECK(run({"wait", done}).exit == 0);
    const std::string running = submit({"--range", "1..3", "--shell", until_exists(path("go"))});
    for (const Peer& peer : peers()) peer.process->signal(SIGSTOP);
    for (Peer& peer : peers()) kill_now(peer);
    write("go", "");
    for (const char* name : {"up-3", "up-2", "up-1"}) start(name, {"up"});
    await_peers(3);
    CHECK(run({"wait", running}).exit == 0);
    CHECK(lines_of(run({"results", done}).out).size() == 20000);
}

TEST_CASE_FIXTURE(TestGrid, "a peer that is told to stop hands over first") {
    start_ups(3);
    const std::string job = submit(some_calls);
    CHECK(run({"wait", job}).exit == 0);
    const auto holders = playing("scheduler");
    holders.at(0)->process->signal(SIGTERM);
    CHECK(holders.at(0)->process->wait().exit == 0);
    kill_now(*holders.at(1));
    CHECK(lines_of(run({"results", job}).out).size() == 20000);
    CHECK(run(Words{"submit", "--wait"} + some_calls).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "a damaged database is kept, and copied anew from the partner") {
    start_ups(2);
    const std::string job = submit(some_calls);
    CHECK(run({"wait", job}).exit == 0);
    run({"down"});
    const fs::path file = path("up-1/jobs.db");
    SUBCASE("its tail cut off") {
        fs::resize_file(file, fs::file_size(file) - 10000);
    }
    SUBCASE("8 KB of it zeroed") {
        write_at(open_file(file, O_WRONLY).get(), std::string(8192, '\0'), fs::file_size(file) / 2);
    }
    const std::string damaged = read_file(file, SIZE_MAX);
    const Child& peer = start("up-1", {"up"});
    start("up-2", {"up"});
    await_peers(2);
    await_copies(job, 2);
    CHECK(contains(peer.err(), "the job store is damaged"));
    CHECK(std::ranges::any_of(fs::directory_iterator(path("up-1")), [&](const auto& entry) {
        return contains(entry.path().filename(), "damaged") &&
               read_file(entry.path(), SIZE_MAX) == damaged;
    }));
    kill_now(peers().back());
    CHECK(lines_of(run({"results", job}).out).size() == 20000);
}

TEST_CASE_FIXTURE(TestGrid, "a corrupt chunk is never run, and is repaired") {
    start_seven({"--no-promote"});
    for (Peer* worker : playing("worker")) kill_now(*worker);
    const std::string job = submit(some_calls);
    const auto caches = playing("cache");
    const fs::path chunk = *fs::directory_iterator(path(caches.at(0)->name) / "chunks");
    const std::string whole = read_file(chunk, SIZE_MAX);
    write_file(chunk, "rot");
    caches.at(1)->process->signal(SIGSTOP); // so that the bad copy is the one that is asked for
    start("worker-3", {"worker", "--no-promote"});
    REQUIRE(eventually([&] { return !fs::exists(chunk); }));
    caches.at(1)->process->signal(SIGCONT);
    CHECK(run({"wait", job}).exit == 0);
    CHECK(eventually([&] { return fs::exists(chunk) && read_file(chunk, SIZE_MAX) == whole; }));
}

TEST_CASE_FIXTURE(TestGrid, "a wall clock that jumps by a month changes nothing") {
    if (is_sanitized) return; // libfaketime and the sanitizers each hook the clock
    const std::string offset = write("offset", "+0");
    start("up-1", {"up", "--listen", "127.0.0.1:0"},
          {"env", "FAKETIME_TIMESTAMP_FILE=" + offset, "FAKETIME_NO_CACHE=1",
           "FAKETIME_DONT_FAKE_MONOTONIC=1", "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1"});
    await_peers(1);
    const Child& first = *lead().process;
    for (const char* jump : {"+30d", "-30d"}) {
        write("offset", jump);
        start(jump, {"up"});
        await_peers(peers().size());
        CHECK(run(Words{"submit", "--wait"} + some_calls).exit == 0);
        CHECK(lead().process.get() == &first);
    }
    std::set<std::string> days;
    for (const std::string& line : lines_of(first.err())) days.insert(line.substr(0, 10));
    CHECK(days.size() > 1); // the jump did happen
    CHECK_FALSE(contains(first.err(), "warning: lost"));
}
