// Files, stages, policies and logs, each at three sizes.
#include "series.hpp"

namespace peergrid::bench {
namespace {

void prepare(const Trial& trial, const std::string& script) {
    const Ended ended = trial.shell(script + " && sync");
    check(ended.exit == 0, script + ": " + ended.err);
}

// Its files are then in `a`, and in `b`.
void time_fetches(Trial& trial) {
    trial.time("results --into", {"results", "last", "--into", "a", "--flat"});
    trial.time("fetch, through the API", [&] {
        check(trial.connect().job("last").fetch({trial.path("b"), true}) == trial.size, "fetch");
    });
    trial.time_views();
    trial.time("forget", {"forget", trial.connect().job("last").id()});
}

void make_files(const Trial& trial) {
    prepare(trial, fmt::format("mkdir in && head -c {} /dev/urandom | split -b 2000 -d -a 6 - in/",
                               2000UL * trial.size));
}

void own_files(Trial& trial) {
    make_files(trial);
    trial.time("submit --wait",
               {"submit", "--wait", "--range", fmt::format("000000..{:06}", trial.size - 1),
                "--input", "in/{}", "--into", "out", "--flat", "--", "cp", "in/{}", "{}"});
    time_fetches(trial);
    prepare(trial, "diff -r in out && diff -r in a && diff -r in b");
}

void one_folder(Trial& trial) {
    make_files(trial);
    trial.time("submit --wait", {"submit", "--wait", "--range", "1..1", "--input", "in", "--into",
                                 "out", "--flat", "--", "cp", "-r", "in", "copy"});
    time_fetches(trial);
    prepare(trial, "diff -r in out/copy && diff -r in a/copy && diff -r in b/copy");
}

void chain(Trial& trial) {
    const Grid grid = trial.connect();
    std::vector<JobHandle> stages{grid.submit(Shell{"echo 0 > n"})};
    trial.time("submit them", [&] {
        while (stages.size() <= trial.size)
            stages.push_back(grid.submit(Shell{"echo $(($(cat */1/n) + 1)) | tee n"}, {},
                                         {.files = {.input_jobs = {stages.back().id()}}}));
    });
    check(trial.time("wait for the last", {"wait", stages.back().id()}).empty() &&
              trial.run({"results", stages.back().id()}).out == fmt::format("{}\n", trial.size),
          "the count");
    trial.time("forget each", [&] {
        for (const JobHandle& stage : stages) stage.forget();
    });
}

void policies(Trial& trial) {
    const Words job{"submit", "--wait", "--range", fmt::format("1..{}", trial.size)};
    trial.time("--retries 2, all failing", job + Words{"--retries", "2", "--", "false"}, 1);
    check(trial.results("last").back().at("attempts") == 3, "three attempts");
    trial.time("--max-failures 20", job + Words{"--max-failures", "20", "--", "false"}, 1);
    check(trial.json({"status", "last"}).at("tasks").at("cancelled") > 0, "a stop");
    check(trial.time("--speculate", job + Words{"--speculate", "--", "echo", "{}"}) ==
              numbers(trial.size),
          "echo");
    const std::string sleeps = trial.submit({"--range", job.back(), "--", "sleep", "600"});
    trial.time("cancel", {"cancel", sleeps});
    check(trial.json({"status", sleeps}).at("tasks").at("cancelled") == trial.size, "cancelled");
    trial.time("Grid::local, and 100 calls for each", [&] {
        check(submit_calls(Grid::local({.program = program}), 100L * trial.size).wait().state ==
                  State::succeeded,
              "calls");
    });
}

void long_log(Trial& trial) {
    const std::size_t bytes = trial.size * 1'000'000UL;
    const std::string job =
        trial.submit({"--shell", fmt::format("seq 999999999 | head -c {}", bytes)});
    check(trial.time("logs --follow", {"logs", job, "1", "--follow"}).size() == bytes, "followed");
    check(trial.time("logs, afterwards", {"logs", job, "1"}).size() == bytes, "the log");
    trial.time("log, through the API", [&] {
        std::size_t seen = 0;
        std::ignore = trial.connect().job(job).log(
            1, [&](const LogPiece& piece) { seen += piece.output.size(); });
        check(seen == bytes, "its pieces");
    });
}

} // namespace

void features() {
    series("Tasks with a file in and a file out", {200, 2000, 20'000}, own_files);
    series("Files in one input, and in its result", {1000, 10'000, 100'000}, one_folder);
    series("Stages that each take the last one's files", {10, 100, 1000}, chain);
    series("Commands under policies", {100, 1000, 10'000}, policies);
    series("Megabytes of one task's log", {5, 50, 500}, long_log);
}

} // namespace peergrid::bench
