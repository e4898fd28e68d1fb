// Jobs of awkward shapes, through the command line, the C++ API and the dashboard.
#include <random>

#include "../support/test_tasks.hpp"
#include "series.hpp"

namespace peergrid::bench {
namespace {

Words calling(const std::string& function) {
    return {"--lib", test_library, "--call", function};
}

std::string letters(std::size_t count, unsigned seed) {
    std::minstd_rand dice(seed + 1);
    std::string text(count, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + dice() % 26);
    return text;
}

void table(Trial& trial, unsigned columns, std::size_t cell_bytes) {
    std::string text;
    for (unsigned row = 0; row <= trial.size; ++row)
        for (unsigned column = 1; column <= columns; ++column)
            text += (row == 0 ? fmt::format("c{}", column)
                              : letters(cell_bytes, row * columns + column)) +
                    (column < columns ? ',' : '\n');
    const Words rows{"--rows", trial.write("table.csv", text)};
    check(lines_of(trial.time("run", Words{"run"} + rows + Words{"--", "test", "{c1}"})).empty(),
          "run");
    check(lines_of(trial.time("submit --wait, echoed by a function",
                              Words{"submit", "--wait"} + rows + calling("echo")))
                  .size() == trial.size,
          "echo");
    check(lines_of(trial.time("results --csv", {"results", "last", "--csv"})).size() ==
              trial.size + 1,
          "csv");
    check(lines_of(trial.time("results --json", {"results", "last", "--json"})).size() ==
              trial.size,
          "json");
    trial.time_views();
}

void large_values(Trial& trial) {
    const std::string text = letters(1'000'000, 0);
    const std::vector<Bytes> arguments(trial.size, Bytes(text.begin(), text.end()));
    const Grid grid = trial.connect();
    trial.time("map, and its results", [&] {
        unsigned right = 0;
        const Job<Bytes> job = grid.map(test_tasks::reversed, arguments);
        for (const Bytes& value : job.results())
            right += std::ranges::equal(value, arguments[0] | std::views::reverse) ? 1U : 0U;
        check(right == trial.size, "reversed");
    });
    check(lines_of(trial.time("results", {"results", "last"})).size() == trial.size, "values");
    trial.time_views();
    trial.time("forget", {"forget", grid.job("last").id()});
}

void chatty(Trial& trial) {
    const Words job{"--range", fmt::format("1..{}", trial.size), "--shell",
                    "i=0; while [ $((i += 1)) -le 300 ]; do echo step $i of task {} >&2; done"};
    trial.time("run", Words{"run"} + job);
    trial.time("submit --wait", Words{"submit", "--wait"} + job);
    check(trial.time("results, which leaves it out", {"results", "last"}).empty(), "no stdout");
    trial.time("logs", {"logs", "last", "1"});
    check(lines_of(trial.run({"logs", "last", "1"}).err).size() == 300, "its log");
    trial.time("xargs -P2, into a pipe", [&] {
        const Ended ended = trial.shell(fmt::format(
            "seq {} | xargs -P2 -I{{}} sh -c '{}' 2>&1 | wc -l", trial.size, job.back()));
        check(std::stoul(ended.out) == 300UL * trial.size, "xargs");
    });
    trial.time_views();
}

void failing(Trial& trial, const Words& job, unsigned failures) {
    trial.time("submit --wait", Words{"submit", "--wait"} + job, 1);
    trial.time("status", {"status", "last"});
    check(lines_of(
              trial.time("results --failed --json", {"results", "last", "--failed", "--json"}, 1))
                  .size() == failures,
          "failures");
    trial.time_views();
    trial.time("retry, and wait", [&] {
        const JobHandle again = trial.connect().job("last");
        again.retry();
        check(again.wait().tasks.failed == failures, "failures again");
    });
}

void failing_calls(Trial& trial, const std::string& pair, unsigned failures) {
    std::string rows;
    for (unsigned task = 0; task < trial.size; task += 2) rows += pair;
    failing(trial, Words{"--lines", trial.write("rows", rows)} + calling("misbehave"), failures);
}

} // namespace

void scale() {
    series("Rows of 100 kB", {20, 200, 2000}, [](Trial& trial) { table(trial, 1, 100'000); });
    series("Rows of 1,000 columns", {100, 1000, 10'000},
           [](Trial& trial) { table(trial, 1000, 6); });
    series("Arguments and values of 1 MB", {5, 50, 500}, large_values);
    series("Commands with 300 lines of stderr", {100, 1000, 10'000}, chatty);
    series("Commands that all fail", {100, 1000, 10'000}, [](Trial& trial) {
        failing(trial, {"--range", fmt::format("1..{}", trial.size), "--", "false"}, trial.size);
    });
    series("Calls that all throw", {2000, 20'000, 200'000},
           [](Trial& trial) { failing_calls(trial, "throw\nthrow\n", trial.size); });
    series("Calls of which every other throws", {2000, 20'000, 200'000},
           [](Trial& trial) { failing_calls(trial, "throw\nfine\n", trial.size / 2); });
}

} // namespace peergrid::bench
