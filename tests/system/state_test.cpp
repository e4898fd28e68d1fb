// State directories that are deleted under a running peer, and disks with no byte free.
#include <sys/statvfs.h>

#include "../support/checks.hpp"
#include "harness/lan.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words large_output{"--shell", "seq 300000"};

} // namespace

TEST_CASE_FIXTURE(TestGrid, "the deleted directory of a running scheduler and cache is rebuilt") {
    start_ups(2);
    const std::string job = submit(large_output);
    CHECK(run({"wait", job}).exit == 0);
    const std::string expected = run({"results", job}).out;
    const std::uint64_t chunk_bytes = bytes_in(path("up-2/chunks"));
    REQUIRE(chunk_bytes > 0);
    shell("mv up-2 trash; rm -r trash");
    CHECK(eventually([&] {
        return fs::exists(path("up-2/jobs.db")) && bytes_in(path("up-2/chunks")) == chunk_bytes;
    }));
    await_copies(job, 2);
    CHECK(contains(peers().back().process->err(), "was deleted"));
    REQUIRE(eventually(
        [&] { return fs::exists(path("up-2/memory")) && fs::exists(path("up-2/ticket")); }));

    for (Peer& peer : peers()) kill_now(peer);
    start("up-2", {"up"});
    await_peers(1);
    check_prints(run({"results", job}), expected);
}

TEST_CASE_FIXTURE(TestGrid,
                  "no job is acknowledged on deleted files, even if all logs are deleted") {
    start_ups(2);
    const std::string before = submit({"--", "echo", "before"});
    shell("rm up-?/jobs.db*");
    const std::string after = submit({"--", "echo", "after"});
    for (Peer& peer : peers()) kill_now(peer);
    for (const char* name : {"up-1", "up-2"}) start(name, {"up"});
    await_peers(2);
    check_prints(
        shell(fmt::format("for job in {} {}; do peergrid wait $job; peergrid results $job; done",
                          before, after)),
        "before\nafter\n");
}

TEST_CASE_FIXTURE(TestGrid, "inputs that were deleted under an idle worker are fetched again") {
    start_ups(1, {"--cpus", "1"});
    shell("mkdir -p data/sub; echo small > data/sub/a; head -c 5M /dev/zero > large");
    const Words job{"submit",  "--wait", "--input", "data",
                    "--input", "large",  "--shell", "cat data/sub/a; wc -c < large"};
    const Words call{"submit", "--wait",     "--range", "1..1",
                     "--lib",  test_library, "--call",  "identity"};
    for (const char* deletion : {"true", "find up-1/scratch -type f -delete",
                                 "rm -r up-1/scratch/*", "rm -r up-1/scratch"}) {
        INFO(deletion);
        shell(deletion);
        check_prints(run(job), "small\n5242880\n");
        check_prints(run(call), "1\n");
    }
}

TEST_CASE_FIXTURE(TestGrid,
                  "a task whose scratch directory is deleted runs again, and loses no output") {
    start_ups(1, {"--cpus", "1"});
    const std::string starts = write("starts", "");
    const std::string job = submit({"--shell", fmt::format("echo kept > f; echo >> {}; {}", starts,
                                                           until_exists(path("go")))});
    await_lines(starts, 1);
    shell("rm -r up-1/scratch; touch go");
    CHECK(run({"wait", job}).exit == 0);
    check_prints(shell("peergrid results last --into out 2> /dev/null; cat out/1/f"), "kept\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "with 0 bytes free, `results` and `forget` work, and the job goes on later" *
                      doctest::test_suite("small_disk")) {
    if (skips()) return;
    start("monitor", {"monitor", "--listen", "127.0.0.1:0"});
    await_peers(1);
    start("cache", {"cache"});
    start("worker", {"worker", "--no-promote", "--cpus", "2"});
    for (const char* name : {"s1", "s2"}) start_on_small_disk(name, {"scheduler"});
    await_peers(5);
    const std::string old = submit({"--range", "1..10", "--shell", "head -c 100K /dev/urandom"});
    CHECK(run({"wait", old}).exit == 0);
    const std::string job = submit(
        {"--range", "1..20", "--shell", "[ {} = 1 ] || " + until_exists(path("go")) + "; echo {}"});
    REQUIRE(eventually([&] { return json({"status", job}).at("tasks").at("succeeded") == 1; }));
    const std::string follower = submit({"--after", job, "--", "true"});
    std::string fillers;
    for (const Peer* peer : playing("scheduler")) {
        const std::string directory =
            fmt::format("/proc/{}/root{}", peer->process->pid(), path(peer->name).native());
        // Again if a write has just released some of the scheduler's reserve.
        REQUIRE(eventually([&] {
            shell(fmt::format("cat /dev/zero >> {}/filler || true", directory));
            struct statvfs disk{};
            return statvfs(directory.c_str(), &disk) == 0 && disk.f_bavail == 0;
        }));
        fillers += ' ' + directory + "/filler";
    }
    REQUIRE(eventually([&] { return contains(run({"submit", "--", "true"}).err, "nearly full"); }));
    write("go", "");
    REQUIRE(eventually(
        [&] { return contains(json({"status", follower}).at("reason").dump(), "nearly full"); }));
    CHECK(run({"results", job}).out.starts_with("1\n"));
    CHECK(run({"results", old}).out.size() == 10 * 100 * 1024);
    CHECK(run({"forget", old}).exit == 0);
    shell("rm" + fillers);
    CHECK(run({"wait", job}).exit == 0);
    CHECK(run({"wait", follower}).exit == 0);
}
