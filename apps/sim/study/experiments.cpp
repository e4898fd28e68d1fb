// The experiments on the model's clusters. NodeWiz and YA have inputs, and files, of their own.
#include "sim/study/experiments.hpp"

#include <algorithm>
#include <cmath>

#include "sim/schemes/supernode.hpp"
#include "sim/study/lookups.hpp"

namespace peergrid::sim {
namespace {

using Samples = Experiment::Samples;

constexpr std::uint64_t lookups_per_grid = 200;

Costs costs_of(Lab& lab, Targets targets, std::uint64_t count = lookups_per_grid) {
    Costs costs;
    run_lookups(lab, targets, count, costs);
    return costs;
}

const std::vector<std::string> compared{"Visited, uniform",
                                        "Visited, scarce",
                                        "Messages, scarce",
                                        "Latency, scarce (s)",
                                        "Upkeep (messages a minute)",
                                        "Upkeep (kB a minute)",
                                        "Busiest helper (messages a lookup)",
                                        "Missed at rest (%)",
                                        "Missed under churn (%)"};

Samples compare(const Contender& index, std::size_t clusters, bool in_full, std::uint64_t seed) {
    SettledLab lab(index, clusters, seed);
    const auto size = static_cast<double>(clusters);
    const Costs uniform = costs_of(lab, Targets::uniform);
    for (Lab::Cluster* cluster : lab.live()) cluster->handled = {};
    const Costs scarce = costs_of(lab, Targets::scarce);
    Samples samples{{1, index.name, size, scarce.mean(scarce.visited)},
                    {2, index.name, size, uniform.mean(uniform.visited)}};
    if (!in_full) return samples;

    std::uint64_t busiest = 0;
    for (const Lab::Cluster* cluster : lab.live())
        busiest = std::max(busiest, cluster->handled.messages);
    // On a twin, since members that were frozen for long have given each other up.
    SettledLab twin(index, clusters, seed);
    twin.world.run_for(30s);
    twin.upkeep = {};
    twin.world.run_for(1min);
    const Traffic upkeep = twin.upkeep;
    for (double column = 0;
         const double value :
         {uniform.mean(uniform.visited), scarce.mean(scarce.visited), scarce.mean(scarce.messages),
          scarce.mean_seconds(), static_cast<double>(upkeep.messages) / size,
          static_cast<double>(upkeep.bytes) / size / 1000, scarce.mean(busiest),
          50 * scarce.mean(scarce.missed + uniform.missed),
          100 * missed_under_churn(twin, lookups_per_grid)})
        samples.push_back({0, index.name, column++, value});
    return samples;
}

std::vector<Claim> judge_comparison(const std::vector<Figure>& figures) {
    std::vector<Claim> claims;
    const Series& ours = figures[0].of("rntree");
    for (double column = 0; const std::string& measure : compared) {
        const Series& rival = std::ranges::min(figures[0].series, {}, [&](const Series& one) {
            return std::pair(one.name == ours.name, Estimate::of(one.values.at(column)).mean);
        });
        claims.push_back(
            is_less(fmt::format("{}: rntree beats the best other, {}", measure, rival.name),
                    ours.values.at(column), rival.values.at(column)));
        ++column;
    }
    return claims;
}

Samples rn_tree_row(std::size_t clusters, std::uint64_t lookups, std::uint64_t seed) {
    Samples samples;
    const auto size = static_cast<double>(clusters);
    std::array<double, 2> by_ring{};
    for (const char* name : {"ring", "walk", "maxima", "rntree"}) {
        SettledLab lab(contender(name), clusters, seed);
        Costs costs;
        for (std::size_t half = 0; half < by_ring.size(); ++half) {
            run_lookups(lab, Targets::uniform, lookups / 2, costs);
            const double visited = costs.mean(costs.visited);
            samples.push_back({half, name, size, visited});
            if (name == std::string_view("ring")) by_ring.at(half) = visited;
            if (half == 1)
                samples.push_back({2, name, size, 100 * (1 - visited / by_ring.at(half))});
        }
    }
    return samples;
}

// Each grid's mean over the sizes from `least` on.
Values over_sizes(const Series& series, double least) {
    std::vector<double> means(series.values.begin()->second.size());
    const auto first = series.values.lower_bound(std::min(least, series.values.rbegin()->first));
    for (auto size = first; size != series.values.end(); ++size)
        for (std::size_t grid = 0; grid < means.size(); ++grid)
            means[grid] +=
                size->second[grid] / static_cast<double>(std::distance(first, series.values.end()));
    return means;
}

} // namespace

std::vector<std::size_t> sizes_up_to(std::size_t largest) {
    std::vector<std::size_t> sizes;
    for (std::size_t size = largest; size >= 15; size /= 4) sizes.insert(sizes.begin(), size);
    return sizes;
}

Experiment comparison(std::size_t largest) {
    Experiment experiment{
        "All indexes side by side",
        "The same clusters and lookups for each. A cluster has 1 to 100 machines of 1 to 64 cpus, "
        "1 to 256 GiB and 1,000 to 5,000 MIPS. A uniform lookup draws its minimums likewise; a "
        "scarce one asks for a machine that no other beats. There are 200 of each in a grid, from "
        "random clusters. In every index the seeker asks one member at a time, and stops at the "
        "first match. A message takes 1 ms, and up to 57 ms more by distance. A helper is any "
        "member but the seeker. Upkeep is one member's, with no lookups. Under churn, for 80 s, "
        "each second one cluster in a thousand dies or leaves and one joins; scarce lookups count "
        "only if their seeker and their match outlive that.",
        {{.title = fmt::format("{} clusters", largest), .columns = compared},
         {"Scarce lookups", "clusters", "clusters visited", true, true},
         {"Uniform lookups", "clusters", "clusters visited", true}},
        {},
        judge_comparison};
    for (const std::size_t clusters : sizes_up_to(largest))
        for (const Contender& index : contenders())
            experiment.trials.emplace_back(
                std::bind_front(compare, std::cref(index), clusters, clusters == largest));
    return experiment;
}

Experiment rn_tree_table(std::size_t largest) {
    const std::uint64_t lookups = 10 * std::min<std::uint64_t>(largest, 1000);
    const auto title = [](std::uint64_t count) { return fmt::format("{} uniform lookups", count); };
    Experiment experiment{
        "The RN-Tree against the ring",
        "The table of Li, Guan and Tan. Their paper defines neither its count nor its search of "
        "the ring: here they are the clusters visited, and a walk from successor to successor. "
        "Keys have 64 bits, not 10. The four are the same code under different policies.",
        {{title(lookups / 2), "clusters", "clusters visited"},
         {title(lookups), "clusters", "clusters visited"},
         {"Saved against the ring, on the same grid", "clusters", "% fewer visits"}},
        {},
        [](const std::vector<Figure>& figures) {
            const auto saves = [&](const char* text, const char* name, double least,
                                   double percent) {
                const Values saved = over_sizes(figures[2].of(name), least);
                Claim claim = is_less(text, Values(saved.size(), percent), saved);
                claim.evidence = Estimate::of(saved).text() + " % fewer";
                return claim;
            };
            return std::vector{
                saves("The paper's walk visits fewer clusters than the ring (they report about 1%)",
                      "walk", 0, 0),
                saves("The grid's own visits over 25% fewer, from 20 to 50 clusters", "rntree", 20,
                      25)};
        }};
    for (const std::size_t clusters : {10U, 15U, 20U, 25U, 30U, 40U, 50U})
        experiment.trials.emplace_back(std::bind_front(rn_tree_row, clusters, lookups));
    return experiment;
}

Experiment supernode_visits(std::size_t largest) {
    Experiment experiment{
        "Super nodes, serial and parallel",
        "Yin and Cui give no experiment, so this is ours: scarce lookups, in organizations of 8 to "
        "32 clusters. The parallel search walks four organizations at once.",
        {{"Visits", "clusters", "clusters visited", true, true},
         {"Time", "clusters", "seconds", true, true}},
        {},
        [](const std::vector<Figure>& figures) {
            return std::vector{
                is_less("A parallel search ends sooner", figures[1].of("parallel").last(),
                        figures[1].of("serial").last()),
                is_less("A serial search visits fewer clusters", figures[0].of("serial").last(),
                        figures[0].of("parallel").last())};
        }};
    for (const std::size_t clusters : sizes_up_to(largest))
        for (const std::size_t width : {1U, 4U})
            experiment.trials.emplace_back([=](std::uint64_t seed) {
                Contender index = contender("supernode");
                index.make = maker<Supernode>(SupernodeOptions{.width = width});
                SettledLab lab(index, clusters, seed);
                const Costs costs = costs_of(lab, Targets::scarce);
                const char* name = width == 1 ? "serial" : "parallel";
                const auto size = static_cast<double>(clusters);
                return Samples{{0, name, size, costs.mean(costs.visited)},
                               {1, name, size, costs.mean_seconds()}};
            });
    return experiment;
}

} // namespace peergrid::sim
