// Many groups, in the simulator. These figures do not depend on the machine.
#include <cmath>

#include "bench.hpp"
#include "core/units.hpp"
#include "sim/cluster.hpp"
#include "sim/lab/index_check.hpp"
#include "sim/lab/machines.hpp"
#include "sim/schemes/catalogue.hpp"

namespace peergrid::bench {
namespace {

using namespace sim;

struct Settled : SettledLab {
    Settled(std::size_t groups, std::uint64_t seed)
        : SettledLab(contender("rntree"), groups, seed) {
        world.run_for(1min); // for the fingers
    }
};

struct Spread {
    std::vector<double> values;

    void add(std::size_t value) { values.push_back(static_cast<double>(value)); }
    [[nodiscard]] double most() const { return std::ranges::max(values); }
    [[nodiscard]] std::string text() const {
        return fmt::format(
            "{:.1f}, most {}",
            std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()), most());
    }
};

void lookups(Lab& lab) {
    const double log_n = std::log2(lab.live().size());
    const std::vector<Profile> scarce = scarce_machines(lab);
    Spread visits;
    Spread hops;
    constexpr std::size_t count = 1000;
    std::vector<std::shared_ptr<const Trace>> traces;
    while (traces.size() < count)
        traces.push_back(
            lab.start_lookup(lab.any(), {demand_for(scarce[lab.world.random() % scarce.size()])}));
    lab.world.run_for(5s);
    for (const auto& trace : traces) {
        check(trace->has_found(), "a match was missed");
        visits.add(trace->visited.size());
        const std::string name = lab.any().group.name;
        tree_of(lab.any()).chord().resolve(name, [&hops, name](const Chord::Found& found) {
            check(found.group && found.group->name == name, "a name does not resolve");
            hops.add(found.hops);
        });
    }
    check(lab.world.run_until([&] { return hops.values.size() == count; }, 1min), "a name is lost");
    report("  groups visited for a scarce machine", visits.text(),
           fmt::format("at most {:.0f}", 2 * log_n), visits.most() <= std::round(2 * log_n));
    report("  hops to resolve a job ID", hops.text(), fmt::format("at most {:.1f}", log_n),
           hops.most() <= log_n);
}

void index_at_size() {
    for (const std::size_t groups : {100U, 1000U, 10'000U}) {
        Settled lab(groups, 1);
        lab.upkeep = {};
        lab.world.run_for(1min);
        report(fmt::format("{} groups: upkeep of each, a minute", groups),
               fmt::format("{} msg, {} kB", lab.upkeep.messages / groups,
                           lab.upkeep.bytes / groups / 1000));
        lookups(lab);
    }
}

void mass_death() {
    Duration worst{};
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        Settled lab(1000, seed);
        for (int dead = 0; dead < 333; ++dead) lab.kill(lab.any());
        worst = std::max(worst, heal(lab).value());
    }
    report("a third of 1,000 groups die: whole, worst of 10",
           fmt::format("{:.1f} s", seconds(worst)), "30 s", worst <= 30s);
}

void one_job_everywhere() {
    constexpr std::size_t groups = 100;
    constexpr std::size_t workers = 10'000;
    Cluster cluster(1);
    cluster.wires.least_delay = 1ms;
    cluster.wires.most_delay = 20ms;
    std::size_t started = 0;
    cluster.behaviour = [&](Peer&, const Start&) {
        ++started;
        return TaskResult{.state = State::succeeded, .time = 1min};
    };
    for (std::size_t i = 0; i < workers; ++i) {
        PeerPlan plan;
        plan.host = fmt::format("h{}", i);
        plan.cpus = 1;
        plan.group = fmt::format("g{}", i % groups);
        cluster.add(plan);
        cluster.world.run_for(i < groups ? 100ms : 500us);
    }
    cluster.world.run_for(10s);
    const Grid grid(cluster.connect());
    const Duration began = cluster.world.now();
    std::ignore = grid.submit(Program{{"/task"}}, {rows::Range{1, 10 * workers}});
    const bool is_busy =
        cluster.world.run_until([&] { return started >= workers * 95 / 100; }, 59s);
    const Duration took = cluster.world.now() - began;
    report("one job on 10,000 workers in 100 groups: 95% busy",
           is_busy ? fmt::format("{:.1f} s", seconds(took)) : fmt::format("only {}", started),
           "30 s", is_busy && took <= 30s);
}

} // namespace

void groups() {
    index_at_size();
    mass_death();
    one_job_everywhere();
}

} // namespace peergrid::bench
