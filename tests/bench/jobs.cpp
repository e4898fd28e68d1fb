// Sweeps, tables and sharing.
#include <queue>
#include <random>

#include <unistd.h>

#include "bench.hpp"

namespace peergrid::bench {
namespace {

// The time of one shared queue with no overhead.
double ideal_time(const std::vector<double>& tasks, std::size_t slots) {
    std::priority_queue<double, std::vector<double>, std::greater<>> free_at(
        {}, std::vector<double>(slots));
    double end = 0;
    for (const double task : tasks) {
        const double done = free_at.top() + task;
        free_at.pop();
        free_at.push(done);
        end = std::max(end, done);
    }
    return end;
}

void mixed_lengths() {
    TestGrid grid;
    grid.start_ups(4, {"--cpus", "16"});
    std::vector<double> tasks(3500, 0.002);
    std::fill_n(tasks.begin(), 280, 2.0);
    const auto measure = [&](const std::string& order) {
        std::string rows;
        for (const double task : tasks) rows += fmt::format("{}\n", task);
        const double seconds = time_of([&] {
            check(grid.run({"submit", "--wait", "--lines", "-", "--", "sleep", "{}"}, rows).exit ==
                      0,
                  "sleep");
        });
        const double ideal = ideal_time(tasks, 64);
        report(fmt::format("3,500 sleeps, {}: {:.2f} s, ideal {:.2f} s", order, seconds, ideal),
               fmt::format("{:.2f}x", seconds / ideal), "goal 1.25x", seconds <= 1.25 * ideal);
    };
    measure("long first");
    std::ranges::reverse(tasks);
    measure("long last");
    std::rotate(tasks.begin(), tasks.begin() + 1600, tasks.end());
    measure("long midway");
    std::ranges::shuffle(tasks, std::mt19937(std::random_device()()));
    measure("shuffled");
}

void small_behind_huge(const TestGrid& test_grid) {
    const Grid grid = test_grid.connect();
    const JobHandle huge = grid.submit(Program{{"/bin/true"}}, {rows::Range{1, 200'000}});
    check(eventually([&] { return huge.status().tasks.succeeded > 1000; }), "the huge job");
    std::vector<double> times;
    for (int round = 0; round < 21; ++round) {
        std::unique_ptr<Child> small;
        times.push_back(time_of([&] {
            small =
                test_grid.launch({"submit", "--wait", "--range", "1..10", "--", "/bin/echo", "{}"});
            while (small->out().empty() && !small->has_ended()) usleep(500);
        }));
        check(small->wait().out == numbers(10), "the small job");
    }
    check(huge.cancel().tasks.cancelled > 0, "the huge job was still running");
    report_ms("10 tasks behind 200,000: first result, median", median(times), 100);
    report_ms("  the worst of 21", std::ranges::max(times), 100);
}

void billion(const TestGrid& grid) {
    std::vector<double> submits;
    std::vector<double> statuses;
    for (int round = 0; round < 11; ++round) {
        std::string job;
        submits.push_back(time_of([&] {
            job = grid.submit({"--sweep", "a=1..1000", "--sweep", "b=1..1000000", "--", "/bin/true",
                               "{a}", "{b}"});
        }));
        statuses.push_back(time_of([&] {
            check(grid.json({"status", job}).at("tasks").at("total") == 1'000'000'000, "a billion");
        }));
        grid.run({"cancel", job});
    }
    report_ms("`submit` of a billion-task sweep", median(submits), 50);
    report_ms("`status` of it", median(statuses), 50);
}

void million_rows(const TestGrid& grid) {
    constexpr int count = 1'000'000;
    std::string table = "name,rate,seed\n";
    for (int row = 1; row <= count; ++row)
        table += fmt::format("run {},0.{},{}\n", row, row % 997, row);
    const std::string file = grid.write("table.csv", table);
    const auto timed = [&](const std::string& work, const Words& arguments) {
        const Measured ended = measure(grid, arguments);
        report(fmt::format("{}, in {:.0f} MB", work, ended.megabytes),
               fmt::format("{:.2f} s", ended.seconds), "goal 3 s", ended.seconds <= 3);
        return lines_of(ended.out);
    };
    const std::string job =
        timed("A table of a million rows, submitted",
              {"submit", "--rows", file, "--lib", test_library, "--call", "echo"})
            .at(0);
    check(grid.run({"wait", job}).exit == 0, "the table's job");
    const Words lines = timed("Its results as CSV", {"results", job, "--csv"});
    check(lines.size() == count + 1 && lines.back().starts_with("run 1000000,0.9,1000000,"),
          "the table");
}

} // namespace

void jobs() {
    mixed_lengths();
    TestGrid grid;
    grid.start_seven();
    small_behind_huge(grid);
    billion(grid);
    million_rows(grid);
}

} // namespace peergrid::bench
