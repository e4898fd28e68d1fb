#include <unistd.h>

#include "commands.hpp"
#include "core/fail.hpp"
#include "os/file.hpp"
#include "reports.hpp"
#include "sim/lab/machines.hpp"
#include "sim/study/lookups.hpp"
#include "text_layout.hpp"

namespace peergrid::cli {
namespace {

using sim::number_text;

void look_up(const Arguments& arguments, Terminal& terminal) {
    const SimArguments& plan = arguments.sim;
    const sim::Contender& index = sim::contender(plan.index);
    if (plan.clusters * plan.lookups > limits::sim_visits)
        bad_input("--clusters times --lookups is over the limit of {}", limits::sim_visits);
    std::uint64_t drawn = 0;
    sim::SettledLab lab(index, plan.clusters, plan.seed, [&](sim::World& dice) {
        terminal.show_steps("clusters have joined", ++drawn, plan.clusters);
        return sim::draw_cluster(dice);
    });
    sim::Costs costs;
    run_lookups(lab, plan.is_scarce ? sim::Targets::scarce : sim::Targets::uniform, plan.lookups,
                costs,
                [&](std::uint64_t done) { terminal.show_steps("lookups", done, plan.lookups); });
    terminal.clear_progress();
    const double visited = costs.mean(costs.visited);
    const double messages = costs.mean(costs.messages);
    if (arguments.json)
        terminal.print(fmt::format(R"({{"visited":{},"messages":{},"missed":{},"seconds":{}}})"
                                   "\n",
                                   visited, messages, costs.missed, costs.mean_seconds()));
    else
        terminal.print(format_fields(
            {{"visited", number_text(visited) + " clusters a lookup"},
             {"messages", number_text(messages) + " a lookup"},
             {"latency", number_text(costs.mean_seconds()) + " s"},
             {"missed", fmt::format("{} of {}", costs.missed, count_of(costs.lookups, "lookup"))}},
            terminal.columns()));
}

void run_grid(const Arguments& arguments, Terminal& terminal) {
    sim::GridPlan plan = arguments.sim.grid;
    plan.seed = arguments.sim.seed;
    const sim::GridFindings found = sim::run_grid(plan, [&](const JobStatus& status) {
        terminal.show_steps("tasks", status.tasks.succeeded + status.tasks.failed,
                            plan.task_count());
    });
    terminal.clear_progress();
    if (arguments.json) {
        terminal.print(fmt::format(
            R"({{"groups":{},"tasks":{},"failed":{},"seconds":{},"ideal_seconds":{},"busy":{},"run_twice":{},)"
            R"("power_cuts":{},"lead_load":{},"busiest_lead_load":{}}})"
            "\n",
            found.groups, found.tasks.total, found.tasks.failed, found.seconds,
            plan.ideal_seconds(), found.busy_share, found.run_twice, found.power_cuts,
            found.mean_lead_load, found.busiest_lead_load));
        return;
    }
    terminal.print(format_fields(
        {{"grid",
          fmt::format("{} in {}, with {}", count_of(plan.workers, "worker"),
                      count_of(found.groups, "group"), count_of(found.power_cuts, "power cut"))},
         {"tasks", counts_text(found.tasks)},
         {"job time", fmt::format("{} s; with no slot idle, {} s", number_text(found.seconds),
                                  number_text(plan.ideal_seconds()))},
         {"busy", fmt::format("{:.1f}% of the slots' time gave results", 100 * found.busy_share)},
         {"done twice",
          fmt::format("{}, {:.2f}% of the tasks", count_of(found.run_twice, "attempt"),
                      100 * static_cast<double>(found.run_twice) /
                          static_cast<double>(found.tasks.total))},
         {"leads' load", fmt::format("{:.0f} messages a second, and {:.0f} at the busiest",
                                     found.mean_lead_load, found.busiest_lead_load)}},
        terminal.columns()));
}

void write_report(const Arguments& arguments, Terminal& terminal) {
    sim::ReportPlan plan = arguments.sim.report;
    plan.seed = arguments.sim.seed;
    const fs::path folder = arguments.sim.into;
    const fs::path page = folder / "index.html";
    const fs::path data = folder / "data.csv";
    // Now, and not after minutes of work.
    for (const fs::path& file : {page, data})
        if (fs::exists(file))
            bad_input("{} exists; remove it, or name another folder", file.native());
    std::error_code error;
    fs::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK) != 0)
        bad_input("--into '{}': cannot write there: {}", folder.native(),
                  error ? error.message() : errno_text());

    const std::vector<sim::Experiment> experiments =
        run_experiments(plan, [&](std::uint64_t done, std::uint64_t total) {
            terminal.show_steps("trials", done, total);
            if (!terminal.draws_bars() && 10 * done / total > 10 * (done - 1) / total)
                terminal.say(fmt::format("{} of {} trials", done, total));
        });
    write_file(page, report_page(experiments, plan), {.mode = 0644});
    write_file(data, report_csv(experiments), {.mode = 0644});
    terminal.say(fmt::format("wrote {} and {}", page.native(), data.native()));
}

} // namespace

ExitCode simulate(const Arguments& arguments, Terminal& terminal) {
    const std::string& command = arguments.sim.command;
    (command == "lookup" ? look_up
     : command == "grid" ? run_grid
                         : write_report)(arguments, terminal);
    return exit_done;
}

} // namespace peergrid::cli
