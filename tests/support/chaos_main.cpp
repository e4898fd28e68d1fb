// chaos SEED replays one seed with its log. chaos FIRST LAST runs many, and names those that fail;
// with --first-violation it stops at the first.
#include <fmt/core.h>

#include "chaos/trial.hpp"

namespace {

using namespace peergrid::sim;

int run_many(std::uint64_t first, std::uint64_t last, bool stops_at_violation) {
    std::uint64_t failed = 0;
    TrialReport total;
    Counters excused_seeds;
    for (std::uint64_t seed = first; seed <= last; ++seed) {
        const TrialReport report = run_trial(seed);
        total.simulated += report.simulated;
        for (const auto& [probe, count] : report.probes) ++total.probes[probe];
        for (const auto& [excuse, count] : report.excuses) {
            total.excuses[excuse] += count;
            ++excused_seeds[excuse];
        }
        if (report.violation.empty()) continue;
        ++failed;
        fmt::print("seed {0}: {1} (replay it with: chaos {0})\n", seed, report.violation);
        if (stops_at_violation) return 1;
    }
    fmt::print("{} seeds, {} with a violation, {} simulated minutes\n", last - first + 1, failed,
               total.simulated / std::chrono::minutes(1));

    // A run that never reached these has not tested them.
    bool reached_all = true;
    for (const char* probe :
         {"failover",       "promotion",    "dismissal",      "two leads",
          "lost log",       "chunk repair", "chunk moved",    "chunk freed",
          "loan",           "move",         "group merge",    "named roles",
          "address change", "duplicate ID", "restored state", "deleted state",
          "disk at zero",   "damaged log",  "damaged chunk",  "large spec",
          "congestion",     "removed peer", "liveness",       "cancelled output",
          "stale scheduler"}) {
        fmt::print("  {:16} in {} seeds\n", probe, total.probes[probe]);
        reached_all = reached_all && total.probes[probe] > 0;
    }
    fmt::print("exceptions that the promises allow:\n");
    for (const auto& [excuse, count] : total.excuses)
        fmt::print("  {:70} {:8} times in {} seeds\n", excuse, count, excused_seeds[excuse]);
    return failed == 0 && reached_all ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) try {
    if (argc == 3 || (argc == 4 && argv[3] == std::string_view("--first-violation")))
        return run_many(std::stoull(argv[1]), std::stoull(argv[2]), argc == 4);
    if (argc != 2)
        throw std::invalid_argument("usage: chaos SEED, or chaos FIRST LAST [--first-violation]");
    const TrialReport report =
        run_trial(std::stoull(argv[1]), [](std::string_view line) { fmt::print("{}\n", line); });
    fmt::print("{}\n", report.violation.empty() ? "all promises held" : report.violation);
    return report.violation.empty() ? 0 : 1;
} catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "chaos: %s\n", error.what());
    return 2;
}
