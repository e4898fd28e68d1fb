#include "sim_arguments.hpp"

#include "core/fail.hpp"
#include "core/units.hpp"

namespace peergrid::cli {

void add_sim_commands(CLI::App& sim, Arguments& arguments) {
    using Text = OptionGroup::Text;
    SimArguments& given = arguments.sim;
    const auto add = [&](Text name, Text what, Text example) {
        CLI::App& command = *sim.add_subcommand(name, what)
                                 ->group("Simulations")
                                 ->footer("Example:\n  peergrid sim " + name + ' ' + example);
        command.callback([&given, name] { given.command = name; });
        if (name != "report") command.add_flag("--json", arguments.json, "Print JSON");
        OptionGroup{command}.number("--seed", "The same seed gives the same output [1]", given.seed,
                                    0, INT64_MAX);
        return OptionGroup{command};
    };

    const OptionGroup lookup = add("lookup", "Look for machines through an index",
                                   "--index ring --clusters 1000 --targets scarce");
    lookup.text("--index", "NAME", "ring, walk, maxima, rntree, supernode, nodewiz or ya [rntree]",
                given.index);
    lookup.number("--clusters",
                  fmt::format("Up to {}, of 1 to 100 machines each [100]", limits::sim_clusters),
                  given.clusters, 1, limits::sim_clusters);
    lookup.value("--targets", "KIND", "uniform, or scarce: machines that no other beats [uniform]",
                 [&given](Text kind) {
                     if (kind != "uniform" && kind != "scarce")
                         bad_input("--targets takes uniform or scarce, not '{}'", kind);
                     given.is_scarce = kind == "scarce";
                 });
    lookup.number("--lookups", "[1000]", given.lookups, 1, limits::sim_lookups);

    const OptionGroup grid =
        add("grid", "Run one job on a grid of any size", "--workers 2000 --task 30s --churn 1h");
    const auto time = [&](Text name, Text help, Duration& target) {
        grid.value(name, "TIME", help, [name, &target](Text text) {
            target = name == "--churn" && text == "never" ? Duration{} : parse_time(name, text);
        });
    };
    grid.number("--workers",
                fmt::format("Up to {} machines of one cpu, in groups of 100; over {}, their timers "
                            "are coarser [100]",
                            limits::sim_workers, limits::sim_exact_workers),
                given.grid.workers, 1, limits::sim_workers);
    grid.number("--tasks", "[ten for each worker]", given.grid.tasks, 1, limits::sim_tasks);
    time("--task", "How long each takes [1m]", given.grid.task);
    time("--latency",
         fmt::format("Between two machines, one way, up to {} [1ms]",
                     format_time(limits::sim_latency)),
         given.grid.latency);
    time("--churn", "A machine's mean time between power cuts of 30s [never]", given.grid.churn);

    const OptionGroup report =
        add("report", "Plot the papers' experiments, and all indexes", "--into report");
    report.text("--into", "DIR", "Where to write index.html and data.csv", given.into)->required();
    report.number("--grids", "Random grids for each value [20]", given.report.grids,
                  limits::report_least_grids, limits::report_grids);
    report.number("--clusters", "In the largest of them [1000]", given.report.clusters,
                  limits::report_least_clusters, limits::report_clusters);
}

} // namespace peergrid::cli
