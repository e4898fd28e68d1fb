#include <algorithm>

#include "sim/lab/machines.hpp"
#include "sim/schemes/ya.hpp"
#include "sim/study/experiments.hpp"
#include "sim/study/lookups.hpp"

namespace peergrid::sim {
namespace {

using Samples = Experiment::Samples;

constexpr std::uint64_t wanted_machines = 8;
constexpr Duration task_time = 20s;

void set_idle(Lab::Cluster& cluster, bool is_idle) {
    cluster.inventory.idle = is_idle ? cluster.inventory.machines : std::vector<Profile>{};
    cluster.index->advertise(cluster.inventory);
}

// Allocates for a minute, so often that this share of the machines is busy.
Costs use(Lab& lab, double busy_share) {
    const auto gap = std::chrono::round<Duration>(
        task_time * wanted_machines / (busy_share * static_cast<double>(lab.live().size())));
    std::map<std::string, Lab::Cluster*> by_name;
    for (Lab::Cluster* cluster : lab.live()) (by_name[cluster->group.name] = cluster)->handled = {};
    const auto occupy = [&](const std::vector<Stop>& found) {
        for (const Stop& stop : found) {
            Lab::Cluster* cluster = by_name.at(stop.group.name);
            set_idle(*cluster, false);
            lab.world.after(task_time, [cluster] { set_idle(*cluster, true); });
        }
    };
    std::vector<std::shared_ptr<const Trace>> traces;
    for (const Duration end = lab.world.now() + 1min; lab.world.now() < end;
         lab.world.run_for(std::min(gap, end - lab.world.now()))) {
        Lab::Cluster& entry = lab.any();
        traces.push_back(lab.trace(entry, [&](const Index::Done& done) {
            entry.index->look_up({demand_for(machine(1, 1, 2000)), wanted_machines},
                                 [&occupy, done](const std::vector<Stop>& found) {
                                     occupy(found);
                                     done(found);
                                 });
        }));
    }
    lab.finish(traces);
    Costs costs;
    for (const auto& trace : traces) {
        costs.add(*trace);
        costs.missed += trace->fitting.size() < wanted_machines ? 1 : 0;
    }
    return costs;
}

Samples allocate(std::size_t members, std::size_t order, bool with_traffic, std::uint64_t seed) {
    Contender index = contender("ya");
    index.make = maker<Ya>(order);
    SettledLab lab(index, members, seed,
                   [](World&) { return Inventory{{machine(1, 1, 2000)}, {machine(1, 1, 2000)}}; });
    lab.least_delay = 200ms;
    lab.delay_across = {};
    lab.bits_per_second = 1'000'000;

    Samples samples;
    const auto m = static_cast<double>(order);
    for (const auto& [name, busy_share] : {std::pair("normal", 0.3), {"heavy", 0.9}}) {
        std::ignore = use(lab, busy_share);
        const Duration began = lab.world.now();
        const Costs costs = use(lab, busy_share);
        const double seconds = std::chrono::duration<double>(lab.world.now() - began).count();
        samples.push_back({busy_share < 0.5 ? 0U : 1U, fmt::format("m = {}", order),
                           static_cast<double>(members), costs.mean_seconds()});
        if (!with_traffic) continue;
        double total = 0;
        double most = 0;
        for (const Lab::Cluster* cluster : lab.live()) {
            total += static_cast<double>(cluster->handled.bytes) / seconds;
            most = std::max(most, static_cast<double>(cluster->handled.bytes) / seconds);
        }
        samples.insert(samples.end(), {{2, name, m, total / static_cast<double>(members)},
                                       {3, name, m, most},
                                       {4, name, m, 100 * costs.mean(costs.missed)}});
    }
    return samples;
}

std::vector<Claim> judge(const std::vector<Figure>& figures) {
    std::vector<Claim> claims;
    for (std::size_t figure = 0; const std::string use : {"normal", "heavy"}) {
        const Figure& times = figures[figure++];
        const std::string under = ", under " + use + " use";
        claims.insert(
            claims.end(),
            {grows_as_log("With m = 8" + under + ", allocation time grows", times.of("m = 8")),
             is_less("m = 10 is faster than m = 6" + under, times.of("m = 10").last(),
                     times.of("m = 6").last()),
             is_less("m = 6 costs each member less traffic than m = 10" + under,
                     figures[2].of(use).first(), figures[2].of(use).last()),
             is_less("m = 6 costs the busiest member less than m = 10" + under,
                     figures[3].of(use).first(), figures[3].of(use).last())});
    }
    return claims;
}

} // namespace

Experiment ya_experiments(std::size_t largest) {
    Experiment experiment{
        "YA",
        "After Celaya and Arronategui: 200 ms of delay, 1 Mbit/s, and one machine of 2,000 MIPS "
        "for each member. An allocation takes 8 idle machines for 20 s; normal use asks for 30% of "
        "all, and heavy use for 90%. The seeker asks each node itself, so a hop costs two delays, "
        "not one. Nearness is by address. Machines turn busy as a search ends, so two searches may "
        "take the same one. Traffic leaves out a member's own searches.",
        {{"Normal use", "members", "seconds to allocate", true},
         {"Heavy use", "members", "seconds to allocate", true},
         {fmt::format("Traffic of each of {} members", largest), "m", "bytes a second"},
         {"Traffic of the busiest", "m", "bytes a second"},
         {"Allocations that fell short", "m", "%"}},
        {},
        judge};
    for (const std::size_t members : sizes_up_to(largest))
        for (const std::size_t order : {6U, 8U, 10U})
            experiment.trials.emplace_back(
                std::bind_front(allocate, members, order, members == largest));
    return experiment;
}

} // namespace peergrid::sim
