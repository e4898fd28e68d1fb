// The pools and the dashboard. It needs root, Slurm and Chromium.
#include "bench.hpp"
#include "harness/browser.hpp"
#include "harness/campus.hpp"
#include "harness/dashboard.hpp"

namespace peergrid::bench {
namespace {

void time_to_sbatch() {
    Campus campus;
    campus.start_slurm();
    campus.output(
        "for role in monitor scheduler; do peergrid $role --listen 0.0.0.0 --detach; done; "
        "peergrid pool slurm --max 100 -- -p closed &>pool.log & until grep -q 'asking for' "
        "pool.log; do sleep 0.01; done");
    double worst = 0;
    for (int job = 1; job <= 9; ++job)
        worst = std::max(worst, time_of([&] {
                             campus.output(
                                 fmt::format("peergrid submit -- true; until [ $(grep -c 'asked "
                                             "for' pool.log) = {} ]; do sleep 0.01; done",
                                             job));
                         }));
    report("From `submit` until sbatch has returned, worst of 9", fmt::format("{:.2f} s", worst),
           "goal 2 s", worst <= 2);
}

void dashboard() {
    constexpr unsigned tasks = 1'000'000;
    TestGrid grid;
    grid.start_seven();
    const Grid client = grid.connect();
    const auto job_time = [&] {
        return time_of([&] {
            check(submit_calls(client, tasks).wait().tasks.succeeded == tasks, "a million calls");
        });
    };
    job_time();
    const Dashboard served(grid);
    Browser browser;
    const auto view = [&](const std::string& place, const std::string& selector,
                          const std::string& text) {
        browser.open("about:blank");
        return time_of([&] {
            browser.open(served.link + place);
            check(browser.shows(selector, text), "the page");
        });
    };
    const double first = view("", ".jobs", "1,000,000");
    report("The dashboard's first view, a million tasks stored", fmt::format("{:.2f} s", first),
           "goal 1 s", first <= 1);
    report("  that job's, with its timeline",
           fmt::format("{:.2f} s", view("#id=last", ".card", "on 2 workers")));

    // In turns, since the machine's speed drifts. The browser shares its cores with the grid.
    std::map<std::string, std::vector<double>> times;
    for (int round = 0; round < 9; ++round)
        for (const std::string place : {"closed", "", "#id=last"}) {
            place == "closed" ? browser.open("about:blank") : void(view(place, ".card", ""));
            job_time(); // lets the browser settle
            times[place].push_back(job_time());
        }
    for (const std::string place : {"", "#id=last"}) {
        const double loss = 100 * (1 - median(times["closed"]) / median(times[place]));
        report(place.empty() ? "  off the rate, while the grid's page is open"
                             : "  while the running job's is",
               fmt::format("{:.1f}%", loss), "goal 5%", loss < 5);
    }
}

} // namespace

void operating() {
    time_to_sbatch();
    dashboard();
}

} // namespace peergrid::bench
