// Chord and the RN-Tree by themselves, held against a look at every machine.
#include <algorithm>

#include <doctest/doctest.h>

#include "sim/lab/index_check.hpp"
#include "sim/lab/machines.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

struct Ring : Lab {
    explicit Ring(std::size_t clusters = 0, std::uint64_t seed = 1) : Lab(seed, rn_tree()) {
        grow(clusters, [&] { return draw_cluster(world); });
        if (clusters > 0) REQUIRE(heal(*this));
    }

    void check_no_match_is_missed() {
        std::vector<Profile> targets = scarce_machines(*this);
        for (int i = 0; i < 30; ++i) targets.push_back(draw_machine(world));
        targets.push_back(machine(65, 1, 1));
        for (const Profile& target : targets)
            CHECK(look_up(any(), {demand_for(target)}).has_found() ==
                  has_match(demand_for(target)));
    }

    Chord::Found resolve(const std::string& name) {
        std::optional<Chord::Found> found;
        tree_of(any()).chord().resolve(name, [&](const Chord::Found& result) { found = result; });
        REQUIRE(world.run_until([&] { return found.has_value(); }, 60s));
        return *found;
    }
};

Inventory at(const std::string& site, bool is_idle) {
    Inventory inventory{.machines = {machine(8, 8, 1000)}, .site = site};
    if (is_idle) inventory.idle = inventory.machines;
    return inventory;
}

} // namespace

TEST_CASE("the paper's six members form the paper's tree") {
    Ring ring;
    std::map<std::uint64_t, Lab::Cluster*> members;
    for (const std::uint64_t key : {11U, 3U, 16U, 7U, 14U, 6U}) members[key] = &ring.add({}, key);
    REQUIRE(heal(ring));
    CHECK(!tree_of(*members[3]).parent());
    for (const auto& [child, parent] : {std::pair(6U, 3U), {7, 3}, {11, 6}, {14, 6}, {16, 7}})
        CHECK(tree_of(*members[child]).parent().value().key == parent);
}

TEST_CASE(
    "a name resolves in at most log N hops, and a scarce machine is found in 2 log N visits") {
    Ring ring(256);
    ring.world.run_for(40s);
    for (const Lab::Cluster* cluster : ring.live()) {
        const Chord::Found found = ring.resolve(cluster->group.name);
        CHECK(found.group.value().name == cluster->group.name);
        CHECK(found.hops <= 8);
    }
    CHECK(!ring.resolve("nobody").group);
    for (const Profile& target : scarce_machines(ring)) {
        const Trace trace = ring.look_up(ring.any(), {demand_for(target)});
        CHECK(trace.has_found());
        CHECK(trace.visited.size() <= 16);
    }
}

TEST_CASE("an alias leads to the group that has it, also after its keeper has died") {
    Ring ring(40);
    Lab::Cluster& heir = *ring.live().front();
    tree_of(heir).chord().set_aliases({"main.old"});
    ring.world.run_for(1s);
    CHECK(ring.resolve("main.old").group.value().name == heir.group.name);
    ring.kill(**std::ranges::find_if(ring.live(), [](const Lab::Cluster* cluster) {
        return tree_of(*cluster).chord().owns(stable_hash("main.old"));
    }));
    REQUIRE(heal(ring));
    ring.world.run_for(limits::alias_every + 1s);
    CHECK(ring.resolve("main.old").group.value().name == heir.group.name);
}

TEST_CASE("ring and tree heal within 30 s when a third of the groups die at once") {
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
        Ring ring(150, seed);
        for (int dead = 0; dead < 50; ++dead) ring.kill(ring.any());
        CHECK(heal(ring).value() <= 30s);
        ring.check_no_match_is_missed();
    }
}

TEST_CASE("one that says farewell is out of the ring sooner than one that dies") {
    Ring ring(30);
    Lab::Cluster& leaver = **std::ranges::find_if(ring.live(), [](const Lab::Cluster* cluster) {
        return tree_of(*cluster).children().empty();
    });
    ring.leave(leaver);
    CHECK(heal(ring).value() < limits::letter_patience);
}

TEST_CASE("a lookup goes round a member that has just died") {
    Ring ring(60);
    ring.world.run_for(limits::report_every + 1s);
    ring.is_frozen = true;
    ring.kill(**std::ranges::find_if(ring.live(), [](const Lab::Cluster* cluster) {
        return tree_of(*cluster).parent() && tree_of(*cluster).children().size() > 1;
    }));
    for (const Lab::Cluster* cluster : ring.live())
        CHECK(ring.look_up(ring.any(), {demand_for(cluster->inventory.machines.front())})
                  .has_found());
    ring.check_no_match_is_missed();
}

TEST_CASE("random joins, leaves, deaths and partitions end in one ring and one tree") {
    for (std::uint64_t seed = 1; seed <= 40; ++seed) {
        CAPTURE(seed);
        Ring ring(2 + seed, seed);
        for (int step = 0; step < 12; ++step) {
            const std::uint64_t choice = ring.world.random() % 4;
            if (choice == 0 || ring.live().size() < 3) ring.add(draw_cluster(ring.world));
            if (choice == 1) ring.kill(ring.any());
            if (choice == 2) ring.leave(ring.any());
            if (choice == 3)
                for (Lab::Cluster* cluster : ring.live())
                    cluster->side = static_cast<int>(ring.world.random() % 3);
            ring.world.run_for(ring.world.between(0s, 20s));
        }
        for (Lab::Cluster* cluster : ring.live()) cluster->side = 0;
        REQUIRE(heal(ring));
        ring.check_no_match_is_missed();
    }
}

TEST_CASE("a lookup prefers an idle group to a near one, and among idle ones the nearest") {
    Ring ring;
    for (int i = 0; i < 30; ++i) ring.add(at("us/east", true));
    Lab::Cluster& busy = ring.add(at("eu/paris", false));
    Lab::Cluster& near = ring.add(at("eu/rome", true));
    REQUIRE(heal(ring));
    Demand demand{.needs = {.cpus = 1}, .site = "eu/paris"};
    const auto chosen = [&] {
        const Trace trace = ring.look_up(busy, {demand});
        return best_stop(trace.fitting, demand.site)->group.name;
    };
    CHECK(chosen() == near.group.name);

    // It has filled up since it last said so, and the visit finds that out.
    near.inventory.idle.clear();
    CHECK(chosen() != near.group.name);
    CHECK(chosen() != busy.group.name);
}

TEST_CASE("a summary never hides a worker that meets a demand, however it is merged") {
    World world(1);
    const auto pick = [&](std::vector<std::string> words) {
        return words[world.random() % words.size()];
    };
    std::size_t matches = 0;
    std::size_t ruled_out = 0;
    for (int round = 0; round < 300; ++round) {
        std::vector<Member> workers(world.between(1, 60));
        Summary summary;
        for (Member& worker : workers) {
            worker = {.host = pick({"a", "b", "c"}),
                      .group = "main",
                      .offer = {static_cast<std::uint32_t>(world.between(1, 64)),
                                world.between(1, 1ULL << 38),
                                static_cast<std::uint32_t>(world.between(0, 2))},
                      .platform = pick({"x86_64", "aarch64"}),
                      .site = pick({"", "eu/paris", "us"}),
                      .speed = static_cast<std::uint32_t>(world.between(1000, 5000))};
            if (world.one_in(3))
                worker.labels[pick({"gpu", "cuda"})] = pick({"a100", "12.1", "-3"});
            if (world.one_in(5)) worker.offer.named[pick({"seat", "cuda"})] = world.between(1, 20);
            summary.all.add(Profile::of(worker));
            summary.places.add(places_of(worker));
        }
        summary.all.bound(world.between(1, 8));
        CHECK(summary.all.profiles().size() <= 8);
        for (int i = 0; i < 40; ++i) {
            Demand demand{
                {static_cast<std::uint32_t>(world.between(1, 70)), world.between(0, 1ULL << 38)},
                pick({"gpu=a100|h100", "cuda>=12", "cuda<0", "cuda=12.1|7", "cuda>-5", "seat",
                      "gpu!=a100", "cpus<9", "cpus=8|16", "gpus", "speed>4500", "host=b", "site=eu",
                      "site", "platform=aarch64", "memory>=200G", "ssd"})};
            if (world.one_in(4)) demand.needs.named["seat"] = world.between(1, 20);
            if (world.one_in(4)) demand.platforms = {"aarch64", "riscv64"};
            const bool is_met = std::ranges::any_of(workers, [&](const Member& one) {
                return demand.is_met_by(one, Where(demand.where));
            });
            const bool passes = Sieve(demand).passes(summary.all, summary.places);
            CAPTURE(demand.where);
            REQUIRE((passes || !is_met));
            matches += is_met ? 1 : 0;
            ruled_out += passes ? 0 : 1;
        }
    }
    CHECK(matches > 2000);
    CHECK(ruled_out > 2000);
}
