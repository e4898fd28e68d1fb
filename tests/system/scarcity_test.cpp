// Input past the limits, and peers that run out of what the system gives them.
#include <unistd.h>

#include "../support/checks.hpp"
#include "harness/lan.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(
    TestGrid,
    "input past a limit is refused by name, in little memory and time, and leaves no job") {
    start_ups(1);
    const auto times = [](int count, const std::string& text) {
        return fmt::format("$(for i in $(seq {}); do echo \"{}\"; done)", count, text);
    };
    const auto run_of = [](int count, char letter) {
        return fmt::format("$(head -c {} /dev/zero | tr '\\0' '{}')", count, letter);
    };
    const std::string endless = "tr '\\0' x < /dev/zero | ";
    struct Case {
        std::string input, arguments, cause;
        int megabytes = 400;
    };
    for (const Case& one : std::vector<Case>{
             {"", "--range 1..1000000000001", "1000000000000"},
             {"", "--sweep a=1..9999999999 --sweep b=1..9999999999", "1000000000000"},
             {"", times(17, "--sweep c$i=1"), "at most 16 sources"},
             {endless, "--lines -", "longer than 1024 MiB", 4000},
             {endless, "--rows csv:-", "longer than 16 MiB"},
             {"{ echo a,b; echo '\"open'; yes; } | ", "--rows csv:-", "is not closed"},
             {"{ seq -s, -f c%g 500000; yes 1 | head -500000 | paste -sd,; } | ", "--rows csv:-",
              "the columns' names are together over the limit of 2 MiB"},
             {"head -c 9000000 /dev/zero | tr '\\0' '[' | ", "--rows jsonl:-", "deeper than 200"},
             {"", "--name " + run_of(201, 'n'), "200"},
             {"", "--where " + run_of(20'000, 'w'), "16"},
             {"", times(1001, "--output o$i"), "1000"},
             {"", times(1001, "--input i$i"), "1000"},
             {"", "--sweep n=1 " + times(65, "--input i$i{n}"), "64"},
             {"head -c 2000000 /dev/zero | tr '\\0' x | ", "--lines - --input {#}", "1 MiB"},
             {"", "--group " + run_of(64, 'g'), "63"},
             {"", "--site a/b/c/d/e/f/g/h/i", "8"},
             {"", times(1001, "--after main-abcdefgh"), "1000"},
             {"", times(65, "--resource r$i=1"), "64"},
             {"", "--retries 1001", "1000"},
             {"", "--cpus 4097", "4096"},
             {"", "--gpus 1025", "1024"},
             {"", "--memory 2P", "1P"},
             {"", "--timeout 3651d", "--timeout"}}) {
        INFO(one.input, one.arguments);
        check_refused(shell(fmt::format(
                          "{}timeout 60 {} peergrid submit {} -- true", one.input,
                          is_sanitized ? "" : fmt::format("prlimit --as={}000000", one.megabytes),
                          one.arguments)),
                      2, one.cause);
    }
    for (const auto& [command, cause] : std::map<std::string, std::string>{
             {"worker " + times(65, "--label l$i=1"), "64"},
             {"worker --label l=" + run_of(201, 'v'), "200"},
             {"worker --lifetime 3651d", "--lifetime"},
             {"up --redundancy 8", "7"},
             {"pool slurm --max 10001", "10000"},
             {"run -j 4097 -- true", "4096"},
             {"run -j 64 --cpus 128 -- true", "-j times --cpus is 8192"}}) {
        INFO(command);
        check_refused(shell("timeout 60 peergrid " + command), 2, cause);
    }
    check_refused(run({"jobs", "--ticket", "/dev/zero"}), 3, "not a peergrid ticket");
    CHECK_THROWS_AS(std::ignore = connect().submit(Shell{std::string(3 << 20, ':')}), Error);
    CHECK(json({"jobs"}).empty());
}

TEST_CASE_FIXTURE(TestGrid, "a peer with few descriptors is slower, and fails no task") {
    const Child& peer =
        start("up", {"up", "--cpus", "32", "--listen", "127.0.0.1:0"}, {"prlimit", "--nofile=96"});
    await_peers(1);
    check_refused(shell("prlimit --nofile=64 peergrid worker"), 2, "needs 96 file descriptors");
    write("data", std::string(100'000, 'x'));
    const Ended ended = run({"submit", "--wait", "--range", "1..100", "--input", "data", "--into",
                             "out", "--shell", "sleep 0.05; cp data copy; echo {}"});
    INFO(peer.err(), ended.err);
    CHECK(ended.exit == 0);
    CHECK(lines_of(ended.out).size() == 100);
    CHECK(bytes_in(path("out")) == 100 * 100'000);
}

TEST_CASE_FIXTURE(TestGrid, "a worker that may start few processes is slower, and fails no task" *
                                doctest::test_suite("process_limit")) {
    if (geteuid() != 0 || is_sanitized) {
        report_skipped("it takes root to become a user who has no other process");
        return;
    }
    for (const char* role : {"monitor", "scheduler", "cache"})
        start(role, {role, "--listen", "127.0.0.1:0"});
    await_peers(3);
    const std::string user = std::to_string(1'000'000 + getpid());
    REQUIRE(shell(fmt::format("chmod 711 .; mkdir own; cp {} home/ticket own; chown -R {} own",
                              program, user))
                .exit == 0);
    const Child worker({"prlimit", "--nproc=24", "setpriv", "--reuid=" + user, path("own/peergrid"),
                        "worker", "--no-promote", "--cpus", "32"},
                       {"PEERGRID_HOME=" + path("own").native()});
    const Ended ended = run({"submit", "--wait", "--range", "1..16", "--", "sleep", "0.05"});
    INFO(worker.err(), ended.err);
    CHECK(ended.exit == 0);
    // Sending a large output takes a thread.
    const Ended large =
        run({"submit", "--wait", "--range", "1..16", "--", "head", "-c", "3000000", "/dev/zero"});
    INFO(worker.err(), large.err);
    CHECK(large.out.size() == 16 * 3'000'000);
    CHECK(contains(worker.err(), "running at most 3 tasks at once, with 24 processes"));
    CHECK_FALSE(worker.has_ended());
}
