// The hierarchy of monitors, what flows up through it, and groups that split and merge.
#include "groups_scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

// Monitors for the whole grid, for eu, and for eu/paris; and a group at each of three sites.
struct ThreeLevels : GroupsScene {
    ThreeLevels() {
        for (const char* site : {"", "eu", "eu/paris"})
            monitors.push_back(&join("main", [&](PeerPlan& plan) {
                plan.role = Role::monitor;
                plan.site = site;
            }));
        for (const char* name : {"paris", "rome"}) staff(name, std::string("eu/") + name);
        staff("ohio", "us/ohio");
        world.run_for(15s);
    }

    // None of them can become a monitor.
    void staff(const std::string& name, const std::string& site) {
        for (const Role role : {Role::scheduler, Role::worker})
            join(name, [&](PeerPlan& plan) {
                plan.role = role;
                plan.site = site;
                plan.promote = role != Role::worker;
            });
    }

    Peer& newcomer(const std::string& site) {
        Peer& peer = join("", [&](PeerPlan& plan) {
            plan.site = site;
            plan.promote = false;
        });
        until([&] { return peer.mesh().serving_lead() != nullptr; }, 10s);
        return peer;
    }

    static std::vector<std::string> path_of(const Peer& peer) {
        std::vector<std::string> sites;
        for (const MonitorRef& monitor : peer.mesh().path()) sites.push_back(monitor.site);
        return sites;
    }

    std::vector<Peer*> monitors;
};

} // namespace

TEST_CASE_FIXTURE(ThreeLevels,
                  "a request descends by site, and the reply names each monitor passed") {
    const Peer& peer = newcomer("eu/paris");
    CHECK(peer.member().group == "paris");
    CHECK(path_of(peer) == std::vector<std::string>{"", "eu", "eu/paris"});
    CHECK(newcomer("us").member().group == "ohio");

    std::ignore = place({}, "eu/rome");
    REQUIRE(explained.size() == 5);
    CHECK(explained[0].ends_with(" on h1"));
    CHECK(explained[1].ends_with(" on h2 at eu"));
    CHECK(explained[2].ends_with("the lead of group rome"));
}

TEST_CASE_FIXTURE(
    ThreeLevels, "with the middle monitor lost, requests arrive at once, and the levels close up") {
    cluster.wires.set_powered(monitors[1]->plan.host, false);
    monitors[1]->kill();
    CHECK(newcomer("eu/paris").member().group == "paris");
    CHECK(place({}, "eu/rome").wait().group == "rome");
    world.run_for(20s);
    CHECK(path_of(newcomer("eu/paris")) == std::vector<std::string>{"", "eu/paris"});
    CHECK(grid().peers({.where = "site=eu, role=scheduler"}).size() == 2);
    CHECK(grid().peers({.where = "role=monitor"}).size() == 2);

    cluster.wires.set_powered(monitors[1]->plan.host, true);
    monitors[1]->start();
    world.run_for(20s);
    CHECK(path_of(newcomer("eu/paris")).size() == 3);
}

TEST_CASE_FIXTURE(ThreeLevels, "a worker that loses its scheduler falls back along its path") {
    Peer& peer = newcomer("eu/paris");
    monitors[1]->kill();
    monitors[2]->kill();
    cluster.lead("paris")->kill();

    SUBCASE("to the group's new scheduler") {
        const Peer& heir = join("paris", [](PeerPlan& plan) { plan.role = Role::scheduler; });
        until([&] { return peer.mesh().serving_lead() != nullptr; }, 40s);
        CHECK(peer.member().group != "ohio");
        until([&] { return heir.member().serves; }, 40s);
    }
    SUBCASE("to the nearest other group") {
        until(
            [&] { return peer.member().group == "rome" && peer.mesh().serving_lead() != nullptr; },
            40s);
    }
}

TEST_CASE_FIXTURE(ThreeLevels,
                  "a group is given up, though the monitor that reported it has restarted") {
    for (Peer& peer : cluster.peers)
        if (peer.plan.site == "eu/paris") peer.kill();
    monitors[2]->start();
    world.run_for(2 * limits::report_lasts);
    CHECK(newcomer("eu/paris").member().group == "rome");
}

TEST_CASE_FIXTURE(ThreeLevels, "with every monitor down, jobs are still placed and found") {
    cluster.ticket = {cluster.lead("ohio")->address};
    for (Peer* monitor : monitors) monitor->kill();
    const JobHandle job = place({.needs = {.where = "site=eu/rome"}});
    CHECK(job.wait().group == "rome");
    CHECK(Grid(cluster.connect()).job("last").id() == job.id());
    CHECK(Grid(cluster.connect()).peers().size() == 6);
}

TEST_CASE_FIXTURE(GroupsScene,
                  "without sites, a newcomer goes by subnet, and then to the smallest group") {
    for (const char* host : {"10.0.1.1", "10.0.1.2"})
        join("one", [&](PeerPlan& plan) { plan.host = host; });
    join("two", [](PeerPlan& plan) { plan.host = "10.0.2.1"; });
    settle();
    const auto group_of_host = [&](const char* host) {
        const Peer& peer = join("", [&](PeerPlan& plan) { plan.host = host; });
        settle();
        return peer.member().group;
    };
    CHECK(group_of_host("10.0.1.9") == "one");
    CHECK(group_of_host("10.0.3.9") == "two");
}

TEST_CASE_FIXTURE(
    GroupsScene,
    "readings reach the top when they change much, and small changes on the slow timer") {
    Readings readings{.load = 0.5F, .free_memory = 8ULL << 30};
    group("a", 2, "here");
    group("b", 2, "there");
    const std::string id = to_string(join("b",
                                          [&](PeerPlan& plan) {
                                              plan.terms.sensors = [&] { return readings; };
                                              plan.extras.memory = 64ULL << 30;
                                          })
                                         .member()
                                         .id);
    settle();
    const Grid asker(cluster.connect("laptop", "user", "here"));
    const auto count = [&](const std::string& where) {
        return asker.peers({.where = where}).size();
    };
    CHECK(asker.peers({.where = "memory>=64G, load<1, free_memory>4G"}).at(0).id == id);
    CHECK(asker.peers({.where = "cpus>=2", .limit = 3}).size() == 3);

    readings.load = 7;
    world.run_for(limits::sense_every + 1s);
    CHECK(count("load>=7") == 1);
    readings.load = 7.25;
    world.run_for(10s);
    CHECK(count("load>7") == 0);
    world.run_for(limits::readings_every);
    CHECK(count("load>7") == 1);
}

TEST_CASE_FIXTURE(
    GroupsScene, "a large group splits under a running job, and small ones merge with their jobs") {
    bounds = {.smallest = 4, .largest = 12};
    group("", 12);
    settle();
    const JobHandle before = submit(600, 1s, {});
    group("", 2);
    until([&] { return cluster.groups().size() == 2; });
    CHECK(before.wait().state == State::succeeded);
    CHECK(history.size() == 600);
    settle();
    const std::string offshoot = *cluster.groups().rbegin();
    CHECK(cluster.playing(Role::worker).size() == 7);
    CHECK(cluster.playing(Role::worker, offshoot).size() == 7);
    CHECK(grid().peers().size() == 14);

    const JobHandle job = submit(5, 1s, {.needs = {.group = offshoot}});
    const std::vector<TaskResult> shown = results(job);
    world.run_for(3 * limits::merge_after);
    CHECK(cluster.groups().size() == 2);
    for (const std::string& name : cluster.groups()) {
        std::vector<Peer*> plain = cluster.playing(Role::worker, name);
        std::erase_if(plain, [](const Peer* peer) { return peer->member().is_holder(); });
        for (Peer* peer : plain) peer->kill();
    }
    until([&] { return cluster.groups().size() == 1; }, 3 * limits::merge_after);
    settle();
    referee.check_final(job.id(), results(JobHandle(Grid(cluster.connect()).job(job.id()))));

    // Through a third group, when every peer that the old one had is gone.
    group("third", 1);
    world.run_for(40s);
    for (Peer& peer : cluster.peers)
        if (std::ranges::contains(shown, raw(peer.platter.memory->self.id), &TaskResult::peer))
            peer.stop();
    world.run_for(40s);
    cluster.ticket = {cluster.lead("third")->address};
    CHECK(Grid(cluster.connect()).job(job.id()).status().tasks.succeeded == 5);
}

TEST_CASE_FIXTURE(GroupsScene, "groups that a user named neither split nor merge") {
    bounds = {.smallest = 4, .largest = 8};
    group("main", 12);
    group("main.mine", 1);
    group("small", 1);
    settle();
    world.run_for(3 * limits::merge_after);
    CHECK(cluster.groups() == std::set<std::string>{"main", "main.mine", "small"});
}

TEST_CASE_FIXTURE(GroupsScene, "listings are whole while the top monitor is being replaced") {
    std::size_t groups = 0;
    bool comes_back = false;
    SUBCASE("each group knows all others") {
        groups = limits::successors / 2;
    }
    SUBCASE("none does") {
        groups = limits::neighbours + 6;
    }
    SUBCASE("none does, and it restarts at once") {
        groups = limits::neighbours + 6;
        comes_back = true;
    }
    Peer& top = join("main", [](PeerPlan& plan) { plan.role = Role::monitor; });
    for (std::size_t number = 0; number < groups; ++number) group(fmt::format("g{}", number), 1);
    world.run_for(20s);
    for (std::size_t number = 0; number < groups; ++number)
        submit(1, 1ms, {.needs = {.group = fmt::format("g{}", number)}}).wait();
    cluster.ticket = {cluster.lead("g0")->address};
    world.run_for(10s);
    REQUIRE(grid().jobs().size() == groups);

    top.kill();
    if (comes_back) top.start();
    for (const Duration end = world.now() + 6s; world.now() < end; world.run_for(200ms)) {
        REQUIRE(grid().jobs().size() == groups);
        REQUIRE(grid().peers({.where = "role=worker"}).size() == groups);
    }
}
