// Much data, small disks, and peers that die on the way. PEERGRID_FULL_SIZES=1 makes it gigabytes.
#include <unistd.h>

#include "../support/checks.hpp"
#include "harness/lan.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const bool is_full_size = !environment_variable("PEERGRID_FULL_SIZES").empty();

std::uint64_t counter(pid_t pid, const std::string& file, const std::string& field) {
    const std::string text = read_setting(fmt::format("/proc/{}/{}", pid, file));
    return std::stoul(text.substr(text.find(field) + field.size()));
}

} // namespace

TEST_CASE_FIXTURE(TestGrid, "a task prints more than anyone holds in memory") {
    start_seven();
    const std::string print =
        fmt::format("openssl enc -aes-128-ctr -K 00 -iv 00 < /dev/zero 2> /dev/null | head -c {}",
                    is_full_size ? "5G" : "300M");
    check_prints(shell("/usr/bin/time -o client -f %M peergrid submit --wait --shell '" + print +
                       "' | cksum"),
                 shell(print + " | cksum").out);
    std::uint64_t most = std::stoul(read_file(path("client"), 100));
    for (const Peer& peer : peers())
        most = std::max(most, counter(peer.process->pid(), "status", "VmHWM:"));
    MESSAGE("the largest peer or client had ", most / 1000, " MB");
    if (!is_sanitized) CHECK(most < 128'000);
    CHECK(bytes_in(path("cache-1/chunks")) >= 300 << 20);
}

TEST_CASE_FIXTURE(TestGrid, "100 MB of output into 10 MB of scratch is never a success" *
                                doctest::test_suite("small_disk")) {
    if (skips()) return;
    start("monitor", {"monitor", "--listen", "127.0.0.1:0"});
    await_peers(1);
    for (const char* role : {"scheduler", "cache"}) start(role, {role});
    start_on_small_disk("worker", {"worker", "--cpus", "1", "--no-promote"});
    check_refused(run({"submit", "--wait", "--shell", "head -c 100M /dev/zero"}), 1,
                  "its output cannot be stored: No space left");
    check_refused(run({"submit", "--wait", "--shell", "head -c 100M /dev/zero > f; true"}), 1,
                  "scratch folder filled up");
    shell("head -c 20M /dev/zero > data");
    check_refused(run({"submit", "--wait", "--input", "data", "--", "true"}), 1,
                  "an input needs 20.0M, and its disk has");
    const std::string parts = submit({"--range", "1..5", "--shell", "head -c 4M /dev/zero > f"});
    check_refused(run({"submit", "--wait", "--input-job", parts, "--", "true"}), 1,
                  "an input needs 20.0M, and its disk has");
    check_prints(run({"submit", "--wait", "--", "echo", "well"}), "well\n");
}

TEST_CASE_FIXTURE(TestGrid, "100 MB into 10 MB of cache is never a success, and forget makes room" *
                                doctest::test_suite("small_disk")) {
    if (skips()) return;
    start("monitor", {"monitor", "--listen", "127.0.0.1:0"});
    await_peers(1);
    start("scheduler", {"scheduler"});
    start("worker", {"worker", "--no-promote"});
    start_on_small_disk("cache", {"cache"});
    await_peers(4);
    check_refused(
        run({"submit", "--wait", "--name", "big", "--shell", "head -c 100M /dev/urandom"}), 1,
        "is full; free some space");
    shell("head -c 5M /dev/urandom > data");
    const Words with_input{"submit", "--wait", "--input", "data", "--", "true"};
    check_refused(run(with_input), 3, "is full; free some space");
    run({"forget", "big"});
    CHECK(eventually([&] { return run(with_input).exit == 0; }));
}

TEST_CASE_FIXTURE(TestGrid, "inputs pass through a worker cache of a tenth of their size") {
    const int megabytes = is_full_size ? 10 : 1;
    start_ups(1, {"--cpus", "2", "--cache-size", fmt::format("{}M", 10 * megabytes)});
    const Ended made = shell(fmt::format(
        "for i in $(seq 100); do head -c {}MB /dev/urandom > $i; cksum < $i; done", megabytes));
    const auto running =
        launch({"submit", "--wait", "--range", "1..100", "--input", "{}", "--shell", "cksum < {}"});
    std::uint64_t most = 0;
    REQUIRE(eventually([&] {
        most = std::max(most, bytes_in(path("up-1/scratch/inputs")));
        return running->has_ended();
    }));
    check_prints(running->wait(), made.out);
    CHECK(most > 0);
    CHECK(most <= 10 * static_cast<std::uint64_t>(megabytes) << 20);
}

TEST_CASE_FIXTURE(TestGrid,
                  "one large input for 100 tasks is sent once, to each cache and each worker") {
    start_seven();
    const std::uint64_t size = (is_full_size ? std::uint64_t{2048} : 40) << 20;
    shell(fmt::format("head -c {} /dev/urandom > data", size));
    for (int time = 0; time < 2; ++time)
        CHECK(lines_of(run({"submit", "--wait", "--range", "1..100", "--input", "data", "--shell",
                            "sleep 0.01; stat -c %s data"})
                           .out) == Words(100, std::to_string(size)));
    for (const Peer& peer : peers())
        if (peer.name.starts_with("worker") || peer.name.starts_with("cache"))
            CHECK_MESSAGE(counter(peer.process->pid(), "io", "wchar:") / (size / 2) == 2,
                          peer.name);
}

TEST_CASE_FIXTURE(TestGrid,
                  "a worker or a cache that is killed halfway through an upload costs no file") {
    start_seven();
    const std::string make =
        "openssl enc -aes-128-ctr -K 00 -iv 0$ROUND < /dev/zero 2> /dev/null | head -c 150M";
    for (const std::string round : {"1", "2"}) {
        const std::uint64_t before = bytes_in(path("cache-2/chunks"));
        const std::string job = submit({"--env", "ROUND=" + round, "--shell",
                                        "pwd > " + path("where").native() + "; " + make + " > f"});
        REQUIRE(eventually([&] { return bytes_in(path("cache-2/chunks")) > before + (10 << 20); }));
        const std::string where = read_file(path("where"), 1000);
        for (Peer& peer : peers())
            if (round == "1" ? peer.name == "cache-1" : contains(where, '/' + peer.name + '/'))
                kill_now(peer);
        CHECK(run({"wait", job}).exit == 0);
        check_prints(
            shell(fmt::format(
                "peergrid results {} --into o{}; ROUND={}; {} | cmp - o{}/1/f; ls -A o{}/1", job,
                round, round, make, round, round)),
            "f\n");
    }
}

TEST_CASE_FIXTURE(TestGrid, "an interrupted fetch leaves no partial file, and resumes") {
    start_ups(1);
    const JobHandle job = connect().submit(Shell{"head -c 60M /dev/urandom > f; cksum < f"});
    job.wait();
    struct Stop {};
    const auto stop_halfway = [](std::string_view, std::uint64_t done, std::uint64_t total) {
        if (done > total / 2) throw Stop{};
    };
    CHECK_THROWS_AS(job.fetch({path("o")}, stop_halfway), Stop);
    CHECK_FALSE(fs::exists(path("o/1/f")));
    const pid_t cache = peers().front().process->pid();
    const std::uint64_t before = counter(cache, "io", "rchar:");
    CHECK(job.fetch({path("o")}) == 1);
    CHECK(counter(cache, "io", "rchar:") - before < 40 << 20);
    check_prints(shell("cksum < o/1/f; ls -A o/1"), run({"results", job.id()}).out + "f\n");
}
