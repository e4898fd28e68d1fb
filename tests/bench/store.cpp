// What a scheduler takes of memory, disk and time as its store grows.
#include <csignal>

#include "bench.hpp"

namespace peergrid::bench {
namespace {

void memory() {
    TestGrid grid;
    grid.start_seven();
    const Grid client = grid.connect();
    const TestGrid::Peer& lead = grid.lead();
    const auto peak_after = [&](std::int64_t count) {
        check(grid.run({"results", submit_calls(client, count).wait().id}).exit == 0, "calls");
        return megabytes(lead.process->pid(), "VmHWM");
    };
    const double early = peak_after(300'000);
    const double late = peak_after(2'700'000);
    report("The lead's peak memory after 3,000,000 tasks", fmt::format("{:.1f} MB", late),
           "goal 100 MB", late < 100);
    report(fmt::format("  against {:.1f} MB after 300,000", early),
           fmt::format("{:.2f}x", late / early), "goal 1.5x", late <= 1.5 * early);
}

// Once the peers have stopped, since SQLite's log of a few megabytes does not grow with the tasks.
void disk(const std::string& what, const Work& work, std::int64_t count) {
    TestGrid grid;
    grid.start_seven();
    check(grid.connect().submit(work, {rows::Range{1, count}}).wait().state == State::succeeded,
          what);
    check(grid.run({"down"}).exit == 0, "down");
    const double each =
        static_cast<double>(bytes_in(grid.path("scheduler-1"))) / static_cast<double>(count);
    report("Disk for each " + what + ", on one scheduler", fmt::format("{:.0f} bytes", each),
           "goal 64", each <= 64);
}

void large_store() {
    TestGrid grid;
    grid.start_seven({"--no-promote"}); // or a worker would take over from the killed schedulers
    const Grid client = grid.connect();
    std::vector<JobHandle> jobs;
    for (int job = 0; job < 10'000; ++job)
        jobs.push_back(submit_calls(client, job == 5000 ? 5'000'500 : 500));
    for (const JobHandle& job : jobs) check(job.wait().state == State::succeeded, "calls");
    const std::string large = jobs[5000].id();

    const auto time = [&](const std::string& what, const Words& command,
                          const std::string& expected) {
        report_ms(what,
                  median_of(11,
                            [&] {
                                return time_of([&] {
                                    check(contains(grid.run(command).out, expected), what);
                                });
                            }),
                  50);
    };
    time("`status`, with 10,000,000 tasks in 10,000 jobs", {"status", large}, "5000500 succeeded");
    time("  `jobs`", {"jobs"}, jobs.back().id());
    time("  `jobs --json`", {"jobs", "--json"}, jobs.back().id());
    time("  one task's result", {"results", large, "--tasks", "4321000"}, "4321000");

    const double restart = median_of(3, [&] {
        for (const char* name : {"scheduler-1", "scheduler-2"})
            kill_now(*std::ranges::find(grid.peers(), name, &TestGrid::Peer::name));
        return time_of([&] {
            for (const char* name : {"scheduler-1", "scheduler-2"}) grid.start(name, {"scheduler"});
            const Ended ended = grid.run({"results", large, "--tasks", "7"});
            check(ended.out == "7\n", "after the restart: " + ended.err);
        });
    });
    report("  from restarting both schedulers to a result", fmt::format("{:.2f} s", restart),
           "goal 1 s", restart <= 1);
}

} // namespace

void store() {
    memory();
    disk("call", Function{test_library, "identity"}, 1'000'000);
    disk("command `true`", Program{{"true"}}, 20'000);
    large_store();
}

} // namespace peergrid::bench
