// Every index of the lab, held against a look at every machine.
#include <algorithm>

#include <doctest/doctest.h>

#include "sim/lab/machines.hpp"
#include "sim/schemes/catalogue.hpp"
#include "sim/schemes/nodewiz.hpp"
#include "sim/schemes/supernode.hpp"
#include "sim/schemes/ya.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

Contender variant(const char* name, Lab::MakeIndex make) {
    Contender other = contender(name);
    other.make = std::move(make);
    return other;
}

// Not through a Sieve, which the indexes themselves use.
bool has_machine(const Lab::Cluster& cluster, const Profile& least) {
    return std::ranges::any_of(cluster.inventory.machines, [&](const Profile& one) {
        return one.amounts[0] >= least.amounts[0] && one.amounts[1] >= least.amounts[1] &&
               one.amounts[2] >= least.amounts[2];
    });
}

void check_against_brute_force(Lab& lab) {
    std::vector<Profile> targets = scarce_machines(lab);
    for (int i = 0; i < 20; ++i) targets.push_back(draw_machine(lab.dice));
    targets.insert(targets.end(), {machine(65, 1, 1), best_machine()});
    for (const Profile& target : targets) {
        std::set<std::string> matches;
        for (const Lab::Cluster* cluster : lab.live())
            if (has_machine(*cluster, target)) matches.insert(cluster->group.name);
        const Trace trace = lab.look_up(lab.any(), {demand_for(target)});
        REQUIRE(trace.has_found() == !matches.empty());
        for (const Stop& stop : trace.fitting) REQUIRE(matches.contains(stop.group.name));
    }
}

void churn(Lab& lab, std::size_t joins, std::size_t leaves, std::size_t deaths) {
    for (std::size_t step = 0; step < std::max({joins, leaves, deaths}); ++step) {
        if (step < joins) lab.add(draw_cluster(lab.dice));
        if (step < leaves) lab.leave(lab.any());
        if (step < deaths) lab.kill(lab.any());
        lab.world.run_for(2s);
    }
    lab.world.run_for(2min);
}

} // namespace

TEST_CASE("each index finds what a brute-force search finds, after joins, leaves and deaths") {
    std::vector<Contender> all = contenders();
    all.push_back(variant("supernode", maker<Supernode>(SupernodeOptions{2, 6, 4})));
    all.push_back(variant(
        "nodewiz", maker<NodeWiz>(NodeWizOptions{.splits_by_k_means = false, .cached_routes = 0})));
    all.push_back(variant("ya", maker<Ya>(std::size_t{2})));
    for (const Contender& index : all)
        for (const std::size_t clusters : {1U, 2U, 12U, 40U, 120U}) {
            CAPTURE(index.name);
            CAPTURE(clusters);
            SettledLab lab(index, clusters, clusters);
            check_against_brute_force(lab);
            churn(lab, clusters / 3 + 1, clusters / 3, 0);
            check_against_brute_force(lab);
            churn(lab, clusters / 8, clusters / 4, clusters / 4);
            check_against_brute_force(lab);
        }
}

TEST_CASE("a seed gives every index the same clusters") {
    const SettledLab ring(contender("ring"), 20, 7);
    for (const Contender& index : contenders()) {
        const SettledLab lab(index, 20, 7);
        CHECK(lab.live().back()->group == ring.live().back()->group);
        CHECK(lab.live().back()->inventory.machines == ring.live().back()->inventory.machines);
    }
}

TEST_CASE("organizations keep to their bounds as the grid grows and shrinks") {
    SettledLab lab(contender("supernode"), 200, 1);
    for (const std::size_t leaves : {0U, 130U}) {
        churn(lab, 0, leaves, 0);
        std::size_t members = 0;
        for (const Lab::Cluster* cluster : lab.live()) {
            const std::size_t size = member_of<Supernode>(*cluster).organization_size();
            CHECK((size == 0 || (size >= 8 && size <= 32)));
            members += size;
        }
        CHECK(members == lab.live().size());
    }
}

TEST_CASE("the final check passes over a member that has changed since it was listed") {
    for (const char* name : {"supernode", "nodewiz", "ya", "rntree"}) {
        SettledLab lab(contender(name), 30, 1, [](World&) {
            return Inventory{{machine(1, 1, 1000)}, {machine(1, 1, 1000)}};
        });
        Lab::Cluster& stale = lab.add({{best_machine()}, {best_machine()}});
        const Lab::Cluster& sound = lab.add({{machine(8, 8, 2000)}, {machine(8, 8, 2000)}});
        lab.world.run_for(1min);
        stale.inventory = {};
        const Trace trace = lab.look_up(*lab.live().front(), {demand_for(machine(2, 2, 1500))});
        CHECK(trace.fitting.at(0).group.name == sound.group.name);
    }
}

TEST_CASE("NodeWiz answers a range query with all machines in the range, also through replicas") {
    for (const float low_load : {0.0F, 1e9F}) {
        SettledLab lab(variant("nodewiz", maker<NodeWiz>(NodeWizOptions{.low_load = low_load})), 60,
                       1, [](World& dice) { return Inventory{{draw_machine(dice)}}; });
        const auto replicas = std::ranges::count_if(
            lab.live(), [](auto* cluster) { return member_of<NodeWiz>(*cluster).is_replica(); });
        CHECK((low_load == 0 ? replicas == 0 : replicas > 20));
        for (float cpus = 1; cpus < 60; cpus += 7) {
            Box box;
            box.low[0] = cpus;
            box.high[0] = cpus + 12;
            box.high[2] = 4000;
            Lab::Cluster& entry = lab.any();
            const auto trace =
                lab.trace(entry, [&](auto done) { member_of<NodeWiz>(entry).query(box, done); });
            lab.finish({trace});
            CHECK(std::ssize(trace->fitting) ==
                  std::ranges::count_if(lab.live(), [&](auto* cluster) {
                      return box.contains(point_of(cluster->inventory.machines.front()));
                  }));
        }
    }
}

TEST_CASE("YA stays a B-tree, and finds n idle machines") {
    constexpr std::size_t order = 3;
    SettledLab lab(variant("ya", maker<Ya>(order)), 200, 1);
    for (const std::size_t gone : {0U, 60U}) {
        churn(lab, 0, gone, gone);
        std::size_t roots = 0;
        for (const Lab::Cluster* cluster : lab.live())
            for (const auto& [children, is_root] : member_of<Ya>(*cluster).hosted()) {
                CHECK(children >= (is_root ? 2 : order));
                CHECK(children <= 2 * order);
                roots += is_root ? 1 : 0;
            }
        CHECK(roots == 1);
        std::uint64_t machines = 0;
        const Trace trace = lab.look_up(lab.any(), {demand_for(machine(1, 1, 1000)), 1000});
        for (const Stop& stop : trace.fitting) machines += stop.verdict.spare;
        CHECK(machines >= 1000);
        CHECK(machines < 1500);
    }
}
