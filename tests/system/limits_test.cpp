// What a worker offers, and how it holds tasks to what they asked for.
#include <set>

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "../support/checks.hpp"
#include "core/text.hpp"
#include "harness/lan.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words up{"up", "--listen", "127.0.0.1:0"};
const Words misbehave{"--lines", "-", "--lib", test_library, "--call", "misbehave"};
// Holds as many bytes as its row says. The shell is not the process that grows.
const Words swell{"--lines", "-", "--shell",
                  "dd if=/dev/zero of=/dev/null bs={} count=2 status=none; echo {}"};

std::vector<nlohmann::json> tasks_of(const Ended& ended) {
    std::vector<nlohmann::json> tasks;
    for (const std::string& line : lines_of(ended.out))
        tasks.push_back(nlohmann::json::parse(line));
    return tasks;
}

// A cgroup below this test's own, if one can be made.
class Cgroup {
public:
    explicit Cgroup(const std::string& controller) {
        for (const std::string& line : lines_of(read_setting("/proc/self/cgroup"))) {
            const Words fields = split(line, ':');
            const bool is_v2 = fields[1].empty();
            if (!path.empty() ||
                !(is_v2 || std::ranges::contains(split(fields[1], ','), controller)))
                continue;
            const fs::path mount =
                is_v2 && fs::exists("/sys/fs/cgroup/unified") ? "unified" : fields[1];
            path = ("/sys/fs/cgroup" / mount).native() + fields[2] +
                   fmt::format("/peergrid-test-{}", getpid());
            if (mkdir(path.c_str(), 0755) != 0) path.clear();
        }
    }
    Cgroup(const Cgroup&) = delete;
    ~Cgroup() {
        if (path.empty()) return;
        CHECK(eventually([&] {
            for (const auto& entry : fs::directory_iterator(path)) rmdir(entry.path().c_str());
            return rmdir(path.c_str()) == 0;
        }));
    }
    [[nodiscard]] Words wrapper() const {
        return {"sh", "-c", "echo $$ > \"$0\" && exec \"$@\"", path / "cgroup.procs"};
    }

    fs::path path;
};

} // namespace

TEST_CASE_FIXTURE(TestGrid, "a task over its --memory fails alone, with that cause") {
    const auto commands =
        tasks_of(run(Words{"run", "--json", "--memory", "100M"} + swell, "1M\n1G\n60M\n"));
    const auto calls =
        tasks_of(run(Words{"run", "-j1", "--json", "--memory", "100M"} + misbehave, "a\nswell\nb"));
    for (const auto& tasks : {commands, calls}) {
        REQUIRE(tasks.size() == 3);
        CHECK(tasks[0].at("state") == "succeeded");
        CHECK(tasks[1].at("error") == "it used more than its --memory of 100M");
        CHECK(tasks[1].at("peak_memory") >= 100 << 20);
        CHECK(tasks[2].at("state") == "succeeded");
    }
    // Three processes that each stay below it.
    check_refused(
        run({"run", "--memory", "100M", "--shell",
             "for i in 1 2 3; do dd if=/dev/zero bs=50M status=none | sleep 600 & done; wait"}),
        1, "more than its --memory");
}

TEST_CASE_FIXTURE(TestGrid, "a task over its --timeout fails alone, and its output is kept") {
    const auto commands =
        tasks_of(run({"run", "-j1", "--json", "--timeout", "2s", "--sweep", "s=0,600,0", "--shell",
                      "trap 'echo cleaned' TERM; echo began; sleep {} & wait"}));
    const auto calls =
        tasks_of(run(Words{"run", "-j1", "--json", "--timeout", "2s"} + misbehave, "a\nhang\nb"));
    for (const auto& tasks : {commands, calls}) {
        REQUIRE(tasks.size() == 3);
        CHECK(tasks[0].at("state") == "succeeded");
        CHECK(tasks[1].at("error") == "it ran longer than its --timeout of 2s");
        CHECK(tasks[1].at("seconds") >= 2);
        CHECK(tasks[2].at("state") == "succeeded");
    }
    CHECK(commands[1].at("stdout") == "began\ncleaned\n");
    CHECK(calls[1].at("stderr") == "hanging\n");
    const Ended deaf = run(
        {"run", "--timeout", "1s", "--shell", "trap '' TERM; setsid sleep 600 & echo $!; wait"});
    CHECK(deaf.exit == 1);
    CHECK(all_end(lines_of(deaf.out)));
}

TEST_CASE_FIXTURE(TestGrid, "each result has its own cpu time and peak memory") {
    const auto commands = tasks_of(run(Words{"run", "-j1", "--json"} + swell, "200M\n1K\n"));
    CHECK(commands.at(0).at("peak_memory") > 200 << 20);
    CHECK(commands.at(0).at("cpu_seconds") > 0);
    if (!is_sanitized) CHECK(commands.at(1).at("peak_memory") < 20 << 20);
    const auto calls = tasks_of(run(Words{"run", "-j1", "--json"} + misbehave, "swell\nspin\n"));
    CHECK(calls.at(0).at("peak_memory") > 1 << 30);
    CHECK(calls.at(1).at("peak_memory") < 50 << 20);
    CHECK(calls.at(1).at("cpu_seconds") > 0.09);
    const auto asleep = tasks_of(run({"run", "--json", "--", "sleep", "0.5"})).at(0);
    CHECK(asleep.at("cpu_seconds") < asleep.at("seconds").get<double>() / 2);
}

TEST_CASE_FIXTURE(TestGrid, "libraries are told the task's cpus") {
    check_prints(
        run({"run", "-j1", "--cpus", "2", "--shell",
             "echo $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS $NUMBA_NUM_THREADS"}),
        "2 2 2 2\n");
    check_refused(run({"run", "--cpus", "4000", "--", "true"}), 2, "each task needs 4000 cpus");
}

TEST_CASE_FIXTURE(TestGrid,
                  "a worker offers what its affinity and its Slurm job allow, or what it is told") {
    const auto offer = [&](const Words& wrapper, const Words& options = {}) {
        start("peer", up + options, wrapper);
        await_peers(1);
        const auto peer = json({"peers"}).at(0);
        run({"down"});
        return std::pair(peer.at("cpus").get<int>(), peer.at("memory").get<std::uint64_t>() >> 20);
    };
    CHECK(offer({"taskset", "-c", std::to_string(sched_getcpu())}).first == 1);
    CHECK(offer({"env", "SLURM_CPUS_ON_NODE=1", "SLURM_MEM_PER_CPU=300"}) == std::pair(1, 300UL));
    CHECK(offer({"env", "SLURM_MEM_PER_NODE=0"}).second > 300);
    CHECK(offer({"env", "SLURM_CPUS_ON_NODE=1"}, {"--cpus", "9", "--memory", "1T"}) ==
          std::pair(9, 1UL << 20));
    CHECK(offer({}) == std::pair(9, 1UL << 20));
}

TEST_CASE_FIXTURE(TestGrid, "a worker under a cgroup quota of one cpu offers one" *
                                doctest::test_suite("cpu_quota")) {
    const Cgroup cgroup("cpu");
    if (!write_setting(cgroup.path / "cpu.cfs_quota_us", "100000") &&
        !write_setting(cgroup.path / "cpu.max", "100000 100000")) {
        report_skipped("no cgroup with a cpu quota can be made here");
        return;
    }
    start("peer", up, cgroup.wrapper());
    await_peers(1);
    CHECK(json({"peers"}).at(0).at("cpus") == 1);
    run({"down"});
}

TEST_CASE_FIXTURE(TestGrid, "in a delegated cgroup, tasks end even if their runner is killed" *
                                doctest::test_suite("delegated_cgroup")) {
    const Cgroup cgroup("");
    if (setxattr(cgroup.path.c_str(), "user.delegate", "1", 1, 0) != 0) {
        report_skipped("no cgroup of version 2 can be delegated here");
        return;
    }
    start("peer", up, cgroup.wrapper());
    await_peers(1);
    const Ended ended =
        run({"submit", "--wait", "--shell",
             "grep -q '^0::.*peergrid-test.*/[0-9]' /proc/self/cgroup || exit 9; "
             "setsid sleep 600 & echo $! > " +
                 path("pid").native() + "; kill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat); wait"});
    CHECK(contains(ended.err, "its runner was killed"));
    CHECK(all_end(await_lines(path("pid"), 1)));
    const auto tasks =
        tasks_of(run(Words{"submit", "--wait", "--json", "--memory", "100M"} + swell, "1G\n1M"));
    CHECK(tasks.at(0).at("error") == "it used more than its --memory of 100M");
    CHECK(tasks.at(1).at("state") == "succeeded");
    run({"down"});
}

TEST_CASE_FIXTURE(TestGrid, "tasks see only their own GPUs, also in a runner that is reused") {
    start("peer", up + Words{"--cpus", "8"}, {"env", "CUDA_VISIBLE_DEVICES=4,5,6"});
    await_peers(1);
    // A GPU that two tasks had at once would fail one's mkdir.
    const Words exclusive{"--range", "1..12", "--shell",
                          "cd " + path("").native() +
                              "; set -e; own=$(echo $CUDA_VISIBLE_DEVICES | tr , ' '); "
                              "mkdir $own; sleep 0.05; rmdir $own; echo $own | wc -w"};
    const std::string pairs = submit(Words{"--gpus", "2"} + exclusive);
    const std::string singles = submit(Words{"--gpus", "1"} + exclusive);
    for (const auto& [job, count] : {std::pair(pairs, "2"), {singles, "1"}}) {
        CHECK(run({"wait", job}).exit == 0);
        CHECK(lines_of(run({"results", job}).out) == Words(12, count));
    }
    const Words call{"submit", "--wait",     "--lines", "-",
                     "--lib",  test_library, "--call",  "variable"};
    std::string rows;
    for (int row = 0; row < 30; ++row) rows += "CUDA_VISIBLE_DEVICES\n";
    const Words seen = lines_of(run(call + Words{"--gpus", "1"}, rows).out);
    CHECK(std::set(seen.begin(), seen.end()) == std::set<std::string>{"\"4\"", "\"5\"", "\"6\""});
    CHECK(lines_of(run(call, rows).out) == Words(30, "\"\""));
}

TEST_CASE_FIXTURE(TestGrid, "bad needs and policies are refused before anything is submitted") {
    start_ups(1);
    for (const auto& [options, cause] : std::vector<std::pair<Words, std::string>>{
             {{"--memory", "100"}, "--memory 100 is only 100 bytes"},
             {{"--memory", "lots"}, "--memory 'lots' is no size"},
             {{"--timeout", "90"}, "--timeout '90' is no time"},
             {{"--cpus", "1.5"}, "--cpus: '1.5' is no whole number"},
             {{"--retries", "-1"}, "--retries: '-1' is no whole number"},
             {{"--resource", "seats"}, "--resource 'seats': expected a name and a value"},
             {{"--resource", "gpus=1"}, "use --gpus"},
             {{"--where", "memory>>4G"}, "--where 'memory>>4G'"},
             {{"--after", "main-00000000"}, "no such job"},
             {{"--group", "other"}, "--group other"},
             {{"--env", "CUDA_VISIBLE_DEVICES=0"}, "--gpus"},
             {{"--speculate", "--cwd", "."}, "--speculate cannot go with --cwd"}})
        check_refused(run(Words{"submit"} + options + Words{"--", "true"}), 2, cause);
    CHECK(json({"jobs"}).empty());
    check_refused(run({"worker", "--label", "a=1,b=2"}), 2, "once for each label");
    check_refused(run({"worker", "--gpus", "0,0"}), 2, "--gpus '0,0'");
    check_refused(run({"worker", "--lifetime", "1"}), 2, "--lifetime '1' is no time");
}
