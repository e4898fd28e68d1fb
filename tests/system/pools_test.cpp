// What pools need of peers, and how they refuse. tests/services/ has them with real ssh and Slurm.
#include "../support/checks.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "without Slurm or ssh, a pool says so and starts nothing") {
    start_ups(1);
    const auto without_tools = [&](const std::string& words) {
        return shell("PATH=/nowhere " + program + " pool " + words);
    };
    check_refused(without_tools("slurm --max 2"), 2, "cannot run squeue: No such file");
    check_refused(without_tools("ssh node1"), 2, "cannot run ssh: No such file");
    CHECK_FALSE(fs::exists(path("home/pools")));

    check_refused(without_tools(""), 2, "takes ssh or slurm");
    check_refused(without_tools("slurm"), 2, "--max is required");
    check_refused(without_tools("slurm --max 2 --idle 5"), 2, "--idle");
    check_refused(without_tools("slurm --max 2 --label pool=x"), 2, "sets that itself");
    check_refused(without_tools("slurm --max 2 --partition=x"), 2, "go after --");
    check_refused(without_tools("slurm --max 2 -- --job=x"), 2, "leave out sbatch's --job");
    check_refused(without_tools("slurm --max 2 -- -a1-9"), 2, "leave out sbatch's -a");
    check_refused(without_tools("slurm --max 2 -- --job-name=x"), 2,
                  "leave out sbatch's --job-name");
    check_refused(without_tools("slurm --max 2 -- -p batch job.sh"), 2, "'job.sh' is no option");
}

TEST_CASE_FIXTURE(TestGrid, "a worker with --idle stays while it has a task, and then stops") {
    for (const char* role : {"monitor", "scheduler"})
        start(role, {role, "--listen", "127.0.0.1:0"});
    await_peers(2);
    const std::string job = submit({"--", "sleep", "3"});
    CHECK(start("worker", {"worker", "--no-promote", "--idle", "2s"}).wait().exit == 0);
    CHECK(json({"status", job}).at("state") == "succeeded");
}

TEST_CASE_FIXTURE(TestGrid,
                  "SIGTERM to all of a worker's processes, the tasks first, fails no task") {
    for (const char* role : {"monitor", "scheduler"})
        start(role, {role, "--listen", "127.0.0.1:0"});
    Child& worker = start("worker", {"worker", "--no-promote", "--cpus", "2"});
    await_peers(3);
    const std::string job = submit({"--range", "1..2", "--shell",
                                    fmt::format("[ -e {} ] || {{ echo $$ >> {}; exec sleep 600; }}",
                                                path("again").native(), write("pids", ""))});
    std::vector<pid_t> processes;
    for (const std::string& task : await_lines(path("pids"), 2))
        for (pid_t pid = std::stoi(task); pid != worker.pid(); pid = parent_of(pid))
            processes.push_back(pid);
    for (const pid_t pid : processes) kill(pid, SIGTERM);
    worker.signal(SIGTERM);
    CHECK(worker.wait().exit == 0);

    write("again", "");
    start("worker", {"worker"});
    CHECK(run({"wait", job}).exit == 0);
    CHECK(run({"submit", "--wait", "--shell", "kill $$"}).exit == 1);
}

TEST_CASE_FIXTURE(TestGrid, "completing a job's ID neither fails nor hangs without a grid") {
    check_prints(run({"complete", "status", "m"}), "");
    start_ups(1);
    const std::string job = submit({"--", "sleep", "600"});
    CHECK(run({"complete", "cancel", ""}).out.starts_with(job + '\t'));
    lead().process->signal(SIGSTOP);
    check_prints(run({"complete", "status", ""}), "");
    check_refused(run({"completions", "csh"}), 2, "bash, zsh and fish");
}
