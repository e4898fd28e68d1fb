// The fast path, on the demo's seven processes.
#include <thread>

#include "../support/test_tasks.hpp"
#include "bench.hpp"

namespace peergrid::bench {
namespace {

constexpr unsigned runs = 5;

void report_share(const std::string& of, double ours, double floor) {
    report(fmt::format("  share of the floor: {}, {:.0f} /s", of, floor),
           fmt::format("{:.0f}%", 100 * ours / floor));
}

void calls(const TestGrid& grid, bool with_rivals) {
    const double rate =
        tasks_a_second(grid, 200'000, {"--lib", test_library, "--call", "identity"}, runs);
    report("200,000 function tasks", fmt::format("{:.0f} /s", rate));
    report_share("SQLite rows", rate, median_of(runs, [] { return commit_floor(10'000); }));
    if (!with_rivals) return;
    const double ray = rival("ray", "calls");
    const double dask = rival("dask", "calls");
    report(fmt::format("  against Ray {:.0f} /s, Dask {:.0f} /s", ray, dask),
           fmt::format("{:.0f}x", rate / std::max(ray, dask)), "goal 100x",
           rate >= 100 * std::max(ray, dask));
}

void commands(const TestGrid& grid, bool with_rivals) {
    constexpr unsigned count = 5000;
    const double rate = tasks_a_second(grid, count, {"--", "/bin/echo", "{}"}, runs);
    const double xargs =
        count / median_of(runs, [] {
            Ended ended;
            const double seconds = time_of([&] {
                ended = Child({"xargs", "-P2", "-n1", "/bin/echo"}, {}, numbers(count)).wait();
            });
            check(lines_of(ended.out).size() == count, "xargs");
            return seconds;
        });
    report("5,000 /bin/echo tasks", fmt::format("{:.0f} /s", rate));
    report_share("posix_spawn", rate, median_of(runs, spawn_floor));
    report(fmt::format("  against xargs -P2 -n1, {:.0f} /s", xargs),
           fmt::format("{:.2f}x", rate / xargs), "goal 1x", rate >= xargs);
    const double limited = tasks_a_second(
        grid, count, {"--memory", "1G", "--timeout", "1h", "--", "/bin/echo", "{}"}, runs);
    report(fmt::format("  with --memory and --timeout, {:.0f} /s", limited),
           fmt::format("{:.2f}x", limited / xargs), "goal 1x", limited >= xargs);
    if (!with_rivals) return;
    for (const char* name : {"ray", "taskvine"}) {
        const double theirs = rival(name, "commands");
        report(fmt::format("  against {}, {:.0f} /s", name, theirs),
               fmt::format("{:.1f}x", rate / theirs));
    }
}

void latency(const TestGrid& test_grid, bool with_rivals) {
    const Grid grid = test_grid.connect();
    std::int64_t argument = 0;
    const auto one_task = [&] {
        return time_of([&] {
            for (const std::int64_t value :
                 grid.map(test_tasks::identity, std::array{++argument}).results())
                check(value == argument, "identity");
        });
    };
    for (double warming = 0; warming < 2;) warming += one_task(); // as the rivals do
    const double ms = 1000 * median_of(3, [&] { return median_of(200, one_task); });
    report("One function task at a time, median", fmt::format("{:.3f} ms", ms));
    report_share("four commits", 1000 / ms, median_of(runs, [] { return commit_floor(1); }) / 4);
    if (!with_rivals) return;
    const double ray = rival("ray", "latency");
    report(fmt::format("  against Ray, {:.3f} ms", ray), fmt::format("{:.2f} of it", ms / ray),
           "goal 0.5", ms <= ray / 2);
}

void cold(bool with_rivals) {
    const TestGrid none;
    std::string ranges;
    for (int first = 1; first <= 1000; first += 100)
        ranges += fmt::format("{{\"first\":{},\"last\":{}}}\n", first, first + 99);
    const std::string rows = none.write("ranges.jsonl", ranges);
    const double ms =
        1000 * median_of(21, [&] {
            Ended ended;
            const double seconds = time_of([&] {
                ended = none.run({"run", "--rows", rows, "--lib", sum_library, "--call", "add"});
            });
            long total = 0;
            for (const std::string& part : lines_of(ended.out)) total += std::stol(part);
            check(total == 500500, "the sum");
            return seconds;
        });
    report("`peergrid run` of the sum, from nothing to exit", fmt::format("{:.1f} ms", ms));
    if (!with_rivals) return;
    const double vine = 1000 * rival("taskvine", "cold");
    report(fmt::format("  against TaskVine, {:.0f} ms", vine),
           fmt::format("{:.1f}x sooner", vine / ms), "goal 4x", vine >= 4 * ms);
}

double cpu_seconds(pid_t pid) {
    double seconds = 0;
    for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", pid)))
        seconds += std::stod(read_file(thread.path() / "schedstat", 100)) / 1e9;
    return seconds;
}

void idle(TestGrid& grid, const std::string& when) {
    constexpr auto watched = 10s;
    std::map<pid_t, double> before;
    for (const auto& peer : grid.peers())
        before[peer.process->pid()] = cpu_seconds(peer.process->pid());
    std::this_thread::sleep_for(watched);
    double percent = 0;
    double megabytes = 0;
    for (const auto& [pid, seconds] : before) {
        percent = std::max(percent, 100 * (cpu_seconds(pid) - seconds) / watched.count());
        megabytes = std::max(megabytes, harness::megabytes(pid, "VmRSS"));
    }
    report("The largest idle peer, " + when, fmt::format("{:.1f} MB", megabytes), "goal 25 MB",
           megabytes < 25);
    report("The busiest idle peer, " + when, fmt::format("{:.2f}% of a core", percent), "goal 0.5%",
           percent < 0.5);
}

} // namespace

void speed(bool with_rivals) {
    cold(with_rivals);
    TestGrid grid;
    grid.start_seven();
    calls(grid, with_rivals);
    commands(grid, with_rivals);
    idle(grid, "after those jobs");
    latency(grid, with_rivals);
}

} // namespace peergrid::bench
