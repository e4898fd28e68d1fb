// Many jobs, many clients and many workers.
#include "../support/test_tasks.hpp"
#include "series.hpp"

namespace peergrid::bench {
namespace {

void time_listings(Trial& trial) {
    const std::string last = trial.connect().job("last").id();
    check(contains(trial.time("jobs", {"jobs"}), last), "jobs");
    check(contains(trial.time("status", {"status", "last"}), last), "status");
    check(contains(trial.time("a shell's completion of an ID", {"complete", "status", ""}), last),
          "IDs");
    trial.time_dashboard("the dashboard's overview and peers", [](const Dashboard& dashboard) {
        check(!dashboard.api("overview").at("jobs").empty() && !dashboard.api("peers").empty(),
              "the overview");
    });
    trial.time_dashboard("/metrics", [](const Dashboard& dashboard) {
        check(dashboard.request("/metrics", dashboard.bearer()).status == 200, "metrics");
    });
}

void time_calls(Trial& trial, const std::string& step, std::int64_t count) {
    trial.time(step, [&] {
        check(submit_calls(trial.connect(), count).wait().state == State::succeeded, step);
    });
}

void time_peers(Trial& trial, std::size_t count) {
    check(lines_of(trial.time("peers", {"peers"})).size() == count + 1, "peers");
    check(!trial.time("peers --tree", {"peers", "--tree"}).empty(), "the tree");
    check(lines_of(trial.time("peers --where", {"peers", "--where", "cpus>=1"})).size() >
              trial.size,
          "workers");
    trial.time("rekey, until all are back", [&] {
        check(trial.run({"rekey"}).exit == 0, "rekey");
        trial.await_peers(count);
    });
    trial.weigh_peers();
    trial.time("down", {"down"});
}

void small_jobs(Trial& trial) {
    const Grid grid = trial.connect();
    std::vector<Job<std::int64_t>> jobs;
    trial.time("map each, and then read each", [&] {
        for (std::int64_t number = 0; number < trial.size; ++number)
            jobs.push_back(grid.map(test_tasks::identity, std::array{number}));
        for (std::int64_t number = 0; const auto& job : jobs)
            for (const std::int64_t value : job.results()) check(value == number++, "identity");
    });
    time_listings(trial);
    trial.time("forget each", [&] {
        for (const auto& job : jobs) job.forget();
    });
}

// Half of them fit no worker. The others wait for something that a long task holds.
void waiting_jobs(Trial& trial) {
    trial.start("licensed",
                {"worker", "--cpus", "2", "--memory", "64G", "--resource", "licence=1"});
    trial.await_peers(8);
    const Grid grid = trial.connect();
    const Needs licence{.resources = {{"licence", 1}}};
    const JobHandle holder = grid.submit(Program{{"sleep", "600"}}, {}, {.needs = licence});
    check(eventually([&] { return holder.status().state == State::running; }), "the holder");
    std::vector<JobHandle> jobs;
    trial.time("submit them", [&] {
        for (unsigned number = 0; number < trial.size; ++number) {
            Needs needs =
                number % 2 == 0 ? licence : Needs{.where = fmt::format("rack={}", number)};
            needs.memory = std::uint64_t{100 + number} << 20;
            jobs.push_back(grid.submit(Program{{"true"}}, {}, {.needs = needs}));
        }
    });
    time_calls(trial, "200,000 calls meanwhile", 200'000);
    trial.time("1,000 commands meanwhile",
               {"submit", "--wait", "--range", "1..1000", "--", "true"});
    time_listings(trial);
    trial.time("until the half that fits has run", [&] {
        holder.cancel();
        for (std::size_t number = 0; number < jobs.size(); number += 2)
            check(jobs[number].wait().state == State::succeeded, "true");
    });
}

void clients(Trial& trial) {
    trial.time("each: submit --wait of 20 commands", [&] {
        std::vector<std::unique_ptr<Child>> all(trial.size);
        for (auto& client : all)
            client = trial.launch({"submit", "--wait", "--range", "1..20", "--", "echo", "{}"});
        for (const auto& client : all)
            check(client->wait(600s).out == numbers(20), "echo: " + client->err());
    });
}

void workers(Trial& trial) {
    trial.time("until all have joined", [&] {
        for (unsigned number = 0; number < trial.size; ++number)
            trial.start(fmt::format("more-{}", number), {"worker", "--cpus", "1"});
        trial.await_peers(7 + trial.size);
    });
    trial.time(
        "a second of sleep on each",
        {"submit", "--wait", "--range", fmt::format("1..{}", trial.size + 2), "--", "sleep", "1"});
    trial.time("5,000 commands", {"submit", "--wait", "--range", "1..5000", "--", "true"});
    time_calls(trial, "1,000,000 calls", 1'000'000);
    trial.time("5,000 commands that all fail",
               {"submit", "--wait", "--range", "1..5000", "--", "false"}, 1);
    time_listings(trial);
    time_peers(trial, 7 + trial.size);
}

void more_groups(Trial& trial) {
    trial.time("until all have joined", [&] {
        for (unsigned number = 0; number < trial.size; ++number) {
            const std::string name = fmt::format("g{}", number);
            trial.start(name, {"up", "--group", name, "--cpus", "1", "--label", "lab=" + name,
                               "--listen", "127.0.0.1:0"});
        }
        trial.await_peers(7 + trial.size);
    });
    for (const char* step : {"a task for each one's worker", "the same again"})
        trial.time(step, [&] {
            const Grid grid = trial.connect();
            std::vector<JobHandle> jobs;
            for (unsigned number = 0; number < trial.size; ++number)
                jobs.push_back(grid.submit(Program{{"true"}}, {},
                                           {.needs = {.where = fmt::format("lab=g{}", number)}}));
            for (const JobHandle& job : jobs) check(job.wait().state == State::succeeded, "true");
        });
    trial.time("five seconds of sleep for each, borrowed",
               {"submit", "--wait", "--range", fmt::format("1..{}", 5 * (trial.size + 2)), "--",
                "sleep", "1"});
    time_listings(trial);
    time_peers(trial, 7 + trial.size);
}

} // namespace

void crowds() {
    series("Jobs of one task", {100, 1000, 10'000}, small_jobs);
    series("Waiting jobs, each with other needs", {10, 100, 1000}, waiting_jobs);
    series("Clients at once", {5, 50, 500}, clients);
    series("More workers", {2, 20, 200}, workers);
    series("More groups", {1, 10, 100}, more_groups);
}

} // namespace peergrid::bench
