// `peergrid sim` at the largest sizes that have goals.
#include "bench.hpp"

namespace peergrid::bench {

void simulator() {
    const TestGrid scratch;
    const auto timed = [&](const Words& arguments, double most_seconds, double most_gigabytes) {
        const Measured ended = measure(scratch, Words{"sim"} + arguments + Words{"--json"});
        const double took = ended.seconds;
        const double gigabytes = ended.megabytes / 1000;
        report(fmt::format("sim {} {} {}", arguments[0], arguments[1], arguments[2]),
               fmt::format("{:.0f} s, {:.2f} GB", took, gigabytes),
               fmt::format("{} s, {} GB", most_seconds, most_gigabytes),
               took <= most_seconds && gigabytes <= most_gigabytes);
        return nlohmann::json::parse(ended.out);
    };
    const auto visited = [&](const char* index) {
        const auto found = timed({"lookup", "--index", index, "--clusters", "10000", "--lookups",
                                  "200", "--targets", "scarce"},
                                 20, 2);
        check(found.at("missed") == 0, "a match was missed");
        return found.at("visited").get<double>();
    };
    const double by_ring = visited("ring");
    const double ratio = by_ring / visited("rntree");
    report("  fewer clusters visited by the tree", fmt::format("{:.0f}x", ratio), "100x",
           ratio >= 100);
    check(timed({"grid", "--workers", "10000"}, 120, 4).at("failed") == 0, "a task failed");
}

} // namespace peergrid::bench
