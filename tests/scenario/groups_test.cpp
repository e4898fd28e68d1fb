// Grids of several work groups: finding them, placing jobs, and lending workers.
#include "groups_scene.hpp"
#include "index/rn_tree.hpp"

using namespace peergrid;
using namespace peergrid::sim;

TEST_CASE_FIXTURE(GroupsScene,
                  "a job goes to the group that fits, and its ID resolves from anywhere") {
    for (const char* name : {"a", "b", "c", "d"}) group(name, 2);
    Peer& big = join("d", [](PeerPlan& plan) { plan.extras.gpus = 1; });
    settle();
    const JobHandle job = place({.needs = {.gpus = 1}});
    CHECK(job.status().group == "d");
    CHECK(explained.back().starts_with("placed in group d"));
    CHECK(job.wait().state == State::succeeded);
    CHECK(history.at(0).peer == &big);

    cluster.ticket = {cluster.lead("b")->address};
    CHECK(Grid(cluster.connect()).job(job.id()).status().state == State::succeeded);
    CHECK_THROWS_WITH(std::ignore = Grid(cluster.connect()).job("e-12345678").status(),
                      doctest::Contains("no such job: e-12345678"));
}

TEST_CASE_FIXTURE(GroupsScene,
                  "among groups that fit, a job prefers an idle one, and then a near one") {
    group("paris", 2, "eu/paris");
    group("rome", 2, "eu/rome");
    group("ohio", 2, "us/ohio");
    settle();
    const auto placed_from_paris = [&] { return place({}, "eu/paris").status().group; };
    const auto occupy = [&](const char* name) {
        std::ignore = submit(4, 1h, {.needs = {.group = name}});
        world.run_for(3s);
    };
    CHECK(placed_from_paris() == "paris");
    occupy("paris");
    CHECK(placed_from_paris() == "rome");
    occupy("rome");
    CHECK(placed_from_paris() == "ohio");
    occupy("ohio");
    CHECK(placed_from_paris() == "paris");
}

TEST_CASE_FIXTURE(GroupsScene,
                  "a job that fits nowhere waits, and runs when a match joins another group") {
    group("a", 2, "here");
    group("b", 2);
    settle();
    const JobHandle job = place({.needs = {.where = "fpga"}}, "here");
    CHECK(job.at_submission().fits_nowhere);
    world.run_for(30s);
    CHECK(job.status().group == "a");
    CHECK(job.status().reason.ends_with("no other group has a worker that fits"));
    const Duration joined = world.now();
    join("b", [](PeerPlan& plan) { plan.labels["fpga"] = "yes"; });
    CHECK(job.wait().state == State::succeeded);
    CHECK(world.now() - joined < 8s);
}

TEST_CASE_FIXTURE(GroupsScene,
                  "one job uses the whole grid, down to a group of one peer, unless it is pinned") {
    for (const char* name : {"a", "b", "c"}) group(name, 3);
    group("alone", 1);
    settle();
    CHECK(submit(60, 1s, {.needs = {.group = "a"}}).wait().state == State::succeeded);
    CHECK(workers_used().size() == 3);

    history.clear();
    CHECK(submit(200, 1s, {}).wait().state == State::succeeded);
    CHECK(workers_used().size() == 10);
    CHECK(history.size() == 200);
    until([&] { return lent() == 0; }, limits::idle_guest + 1s);
}

TEST_CASE_FIXTURE(GroupsScene, "the nearest workers are borrowed, and no more than are needed") {
    group("home", 2, "eu/paris");
    for (const char* name : {"far1", "far2", "far3"}) group(name, 2, "us");
    group("near", 2, "eu/rome");
    settle();
    task_time = [](std::uint64_t) { return 1min; };
    std::ignore = place({}, "eu/paris", 8);
    world.run_for(10s);
    CHECK(history.size() == 8);
    CHECK(lent() == 2);
    for (const Peer* worker : workers_used()) CHECK(worker->plan.site.starts_with("eu"));
}

TEST_CASE_FIXTURE(GroupsScene,
                  "borrowed workers go home when their group has work, and run nothing twice") {
    group("a", 2, "here");
    group("b", 2);
    settle();
    const JobHandle long_job = place({}, "here", 200);
    until([&] { return lent() == 2; });
    const Duration asked = world.now();
    CHECK(submit(4, 1s, {.needs = {.group = "b"}}).wait().state == State::succeeded);
    CHECK(world.now() - asked < 4s);
    CHECK(long_job.wait().state == State::succeeded);
    CHECK(history.size() == 204);
}

TEST_CASE_FIXTURE(GroupsScene, "a borrowed worker rides out the failover of either lead") {
    for (const char* name : {"a", "b"}) {
        for (int i = 0; i < 2; ++i)
            join(name, [&](PeerPlan& plan) {
                plan.role = Role::scheduler;
                plan.site = name;
            });
        if (cluster.peers.size() == 2)
            join(name, [](PeerPlan& plan) { plan.role = Role::monitor; });
        group(name, 2, name);
    }
    settle();
    task_time = [](std::uint64_t) { return 8s; };
    const JobHandle job = place({}, "a", 24);
    until([&] { return history.size() == 8; });
    cluster.lead("a")->kill();
    cluster.lead("b")->set_paused(true);
    CHECK(job.wait().state == State::succeeded);
    CHECK(history.size() == 24);
}

TEST_CASE_FIXTURE(
    GroupsScene,
    "a task fails as unstartable only once other groups' workers have refused it too") {
    group("a", 2, "here");
    group("b", 1);
    group("c", 1);
    settle();
    for (Peer& peer : cluster.peers)
        if (peer.plan.group != "c") peer.launcher().refusal = {"no such program", true};
    CHECK(place({}, "here").wait().state == State::succeeded);
    cluster.peers.back().launcher().refusal = {"no such program", true};
    CHECK(place({}, "here").wait().reason.ends_with("no such program"));
}

TEST_CASE_FIXTURE(GroupsScene, "jobs, names, last, --after and --input-job reach across groups") {
    group("a", 2);
    group("b", 2);
    settle();
    const JobHandle first = submit(2, 5s, {.name = "first", .needs = {.group = "a"}});
    const JobHandle second =
        submit(1, 1s, {.needs = {.group = "b"}, .files = {.input_jobs = {"first"}}});
    CHECK(grid().job("last").id() == second.id());
    CHECK(grid().job("first").id() == first.id());
    CHECK(grid().jobs().size() == 2);
    CHECK(first.wait().state == State::succeeded);
    CHECK(history.size() == 2);
    CHECK_THROWS_WITH(first.forget(), doctest::Contains("takes the files of"));
    CHECK(second.wait().state == State::succeeded);
    first.forget();

    failing = {1};
    const JobHandle doomed = submit(1, 2s, {.name = "twin", .needs = {.group = "a"}});
    const JobHandle follower = submit(
        1, 1s, {.name = "twin", .needs = {.group = "b"}, .policy = {.after = {doomed.id()}}});
    CHECK(follower.wait().state == State::cancelled);
    CHECK_THROWS_WITH(std::ignore = grid().job("twin"), doctest::Contains("2 jobs have the name"));
}

TEST_CASE_FIXTURE(GroupsScene,
                  "workers go home from a borrower that is down, and it still gets their results") {
    join("a", [](PeerPlan& plan) { plan.role = Role::monitor; });
    const auto join_scheduler = [&] {
        return &join("a", [](PeerPlan& plan) {
            plan.role = Role::scheduler;
            plan.site = "here";
        });
    };
    const std::array schedulers{join_scheduler(), join_scheduler()};
    for (int i = 0; i < 2; ++i) // so that it can keep two copies
        join("a", [](PeerPlan& plan) {
            plan.role = Role::cache;
            plan.site = "here";
        });
    group("b", 2);
    settle();
    SUBCASE("with short tasks") {
        task_time = [](std::uint64_t) { return 2s; };
    }
    SUBCASE("with long ones") {
        task_time = [](std::uint64_t) { return 10min; };
    }
    // It fits nowhere as yet, and so is stored where it was submitted.
    const JobId id = place({.needs = {.where = "late"}}, "here", 4).id();
    for (int i = 0; i < 2; ++i) join("b", [](PeerPlan& plan) { plan.labels["late"] = "yes"; });
    REQUIRE(group_of(id) == "a");
    until([&] { return history.size() == 4; });
    for (Peer* scheduler : schedulers) scheduler->kill();
    until([&] { return lent() == 0; }, task_time(1) + limits::guest_patience + 1s);
    CHECK(submit(4, 1s, {.needs = {.group = "b"}}).wait().state == State::succeeded);
    for (Peer* scheduler : schedulers) scheduler->start();
    world.run_for(30s);
    CHECK(grid().job(id).status().state == State::succeeded);
    CHECK(history.size() == 8);
}

TEST_CASE_FIXTURE(GroupsScene, "a lost group that is removed no longer counts as having jobs") {
    group("a", 2);
    const std::array peers{&join("b", [](PeerPlan&) {}), &join("b", [](PeerPlan&) {})};
    settle();
    const JobId id = submit(1, 1s, {.needs = {.group = "b"}}).wait().id;
    world.run_for(5s);
    const std::string peer_id = to_string(peers.front()->member().id);
    for (Peer* peer : peers) peer->kill();
    world.run_for(30s);
    const auto may_lack_jobs = [&] {
        const Grid client(cluster.connect());
        std::ignore = client.jobs();
        return client.may_lack_jobs();
    };
    CHECK(may_lack_jobs());
    CHECK_THROWS_WITH(grid().remove_peer(peer_id), doctest::Contains("remove --group b"));
    SUBCASE("while its peers are listed") {}
    SUBCASE("after that") {
        world.run_for(limits::remember_worker);
    }
    grid().remove_group("b");
    world.run_for(30s);
    CHECK_FALSE(may_lack_jobs());

    for (Peer* peer : peers) peer->start();
    settle();
    CHECK(grid().job(id).status().state == State::succeeded);
}

TEST_CASE_FIXTURE(GroupsScene, "a task that needs files of a group that is down keeps no slot") {
    group("a", 1);
    Peer& source = join("b", [](PeerPlan&) {});
    settle();
    const JobId first = submit(1, 1s, {.needs = {.group = "b"}}).wait().id;
    const JobHandle blocker = submit(8, 10s, {.needs = {.group = "a"}});
    const JobHandle reader = submit(
        8, 1s,
        {.needs = {.group = "a"}, .policy = {.priority = -1}, .files = {.input_jobs = {first}}});
    world.run_for(3s);
    source.kill();
    world.run_for(3min);
    REQUIRE(blocker.status().state == State::succeeded);
    const JobHandle other = submit(2, 1s, {.needs = {.group = "a"}});
    world.run_for(30s);
    CHECK(other.status().state == State::succeeded);
    source.start();
    world.run_for(2min);
    INFO(reader.status().reason);
    CHECK(reader.status().state == State::succeeded);
}

TEST_CASE_FIXTURE(GroupsScene, "a group is removed with its only peer") {
    join("a", [](PeerPlan& plan) { plan.role = Role::monitor; });
    group("a", 2);
    Peer& only_peer = join("b", [](PeerPlan&) {});
    settle();
    CHECK(submit(1, 1s, {.needs = {.group = "b"}}).wait().state == State::succeeded);
    world.run_for(5s);
    const std::string id = to_string(only_peer.member().id);
    only_peer.kill();
    world.run_for(30s);
    const Grid client(cluster.connect());
    CHECK(client.peers().size() == 4);
    client.remove_peer(id);
    CHECK(client.peers().size() == 3);
    CHECK(client.jobs().empty());
    CHECK_FALSE(client.may_lack_jobs());
}

TEST_CASE_FIXTURE(GroupsScene, "a waiting job costs few letters, however long its lookups are") {
    constexpr int groups = 30;
    group("home", 1, "here");
    for (int number = 1; number < groups; ++number) group(fmt::format("g{}", number), 1);
    settle();
    // An upper bound rules out no subtree, so each lookup visits every group.
    const JobHandle waiting = place({.needs = {.where = "cpus<2"}}, "here", 100);
    REQUIRE(group_of(waiting.id()) == "home");
    task_time = [](std::uint64_t) { return 1h; };

    std::function<void()> disturb;
    SUBCASE("each finds a worker to borrow") {
        disturb = [&] { join("g1", [](PeerPlan& plan) { plan.cpus = 1; }); };
    }
    SUBCASE("other jobs keep coming") {
        disturb = [&] { submit(1, 1h, {.needs = {.where = "rare", .group = "home"}}); };
    }
    std::int64_t visits = 0;
    auto& on_send = cluster.lead("home")->on_send;
    const auto referees = on_send;
    on_send = [&](wire::Message::Reader message) {
        referees(message);
        if (message.isLetter() && message.getLetter().isVisit() &&
            read(message.getLetter().getVisit()).where == "cpus<2")
            ++visits;
    };
    const Duration began = world.now();
    for (int second = 0; second < 20; ++second) {
        disturb();
        world.run_for(1s);
    }
    on_send = referees;
    CHECK(visits > 3 * groups);
    CHECK(visits <= (world.now() - began) / limits::tick + groups);
}

TEST_CASE_FIXTURE(GroupsScene, "a group whose idle worker cannot take a job borrows one that can") {
    group("a", 1, "here");
    group("b", 1);
    settle();
    cluster.peers.front().launcher().refusal = {"its disk is full"};
    const JobHandle job = place({}, "here");
    until([&] { return !history.empty(); }, 5s);
}

TEST_CASE_FIXTURE(GroupsScene,
                  "a broken worker stays at rest from a job, though it has gone home in between") {
    group("a", 1, "here");
    group("b", 1);
    settle();
    broken = {&cluster.peers.back()};
    CHECK(place({}, "here", 300).wait().tasks.failed < 25);
}

TEST_CASE_FIXTURE(
    GroupsScene,
    "a follower in another group is right about its predecessor, whatever becomes of that") {
    group("a", 2);
    group("b", 3);
    settle();
    const JobHandle first = submit(1, 2s, {.needs = {.group = "a"}});
    const JobHandle second =
        submit(60, 1s, {.needs = {.group = "b"}, .policy = {.after = {first.id()}}});
    SUBCASE("it is cancelled and forgotten at once") {
        first.cancel();
        first.forget();
        CHECK(second.wait().state == State::cancelled);
    }
    SUBCASE("its group is gone when the follower's lead fails") {
        until([&] { return history.size() > 8; });
        for (Peer* peer : cluster.playing(Role::worker, "a")) peer->kill();
        cluster.lead("b")->kill();
        until([&] { return history.size() > 60; });
    }
    SUBCASE("it is kept while the follower's group is down") {
        for (Peer* peer : cluster.playing(Role::worker, "b")) peer->kill();
        first.wait();
        CHECK_THROWS_WITH(first.forget(), doctest::Contains("group b, which is down"));
    }
}

TEST_CASE_FIXTURE(GroupsScene,
                  "the jobs of a group that is down are unavailable, and not unknown") {
    SUBCASE("the top monitor lives") {
        group("a", 2);
        group("b", 2, "far");
    }
    SUBCASE("it goes down with them") {
        group("a", 2, "far");
        group("b", 2);
    }
    settle();
    const JobId id = submit(1, 1s, {.name = "mine", .needs = {.group = "b"}}).id();
    world.run_for(2s);
    for (Peer* peer : cluster.playing(Role::worker, "b")) peer->kill();
    for (const Duration later : {0s, 60s}) {
        world.run_for(later);
        const Grid fresh(cluster.connect());
        CHECK_THROWS_WITH(std::ignore = fresh.job(id).status(),
                          doctest::Contains("cannot reach the group b"));
        CHECK_THROWS_WITH(std::ignore = fresh.job("mine"), doctest::Contains("is unavailable"));
        CHECK(fresh.jobs().empty());
        CHECK(fresh.may_lack_jobs());
        const JobHandle job = place({});
        CHECK(job.wait().group == "a");
        job.forget();
    }
}

TEST_CASE_FIXTURE(GroupsScene, "a group is visited once, at whichever of its addresses is right") {
    for (const char* name : {"a", "b"}) group(name, 1);
    settle();
    const GroupRef stale = GroupRef::of("b", {"h2:99"});
    const GroupRef right = cluster.lead("b")->mesh().own_group();
    for (const std::size_t between : {std::size_t{0}, limits::groups_asked_at_once})
        for (const auto& [first, last] : {std::pair(stale, right), std::pair(right, stale)}) {
            CAPTURE(between);
            std::vector<GroupRef> groups(between, cluster.lead("a")->mesh().own_group());
            groups.insert(groups.begin(), first);
            groups.push_back(last);
            int visits = 0;
            const auto missed = cluster.connect()->visit(groups, [&](Connection& connection) {
                visits += connection.mesh().self().group == "b" ? 1 : 0;
            });
            CHECK(missed.empty());
            CHECK(visits == 1);
        }
}

TEST_CASE_FIXTURE(GroupsScene,
                  "a group that is founded anew does not deny the jobs that it may have had") {
    group("a", 1);
    group("b", 1, "far");
    settle();
    const JobId id = submit(1, 1s, {.needs = {.group = "b"}}).id();
    world.run_for(2s);
    Peer& old = cluster.peers.back();
    old.kill();
    world.run_for(30s);
    join("b");
    world.run_for(2 * limits::rootless_time);
    CHECK_THROWS_WITH(std::ignore = Grid(cluster.connect()).job(id).status(),
                      doctest::Contains("is unavailable"));
    old.start();
    settle();
    CHECK(Grid(cluster.connect()).job(id).status().state == State::succeeded);
}

TEST_CASE_FIXTURE(GroupsScene, "groups that start together are one ring within two seconds") {
    join("main", [](PeerPlan& plan) { plan.role = Role::monitor; });
    for (int number = 1; number <= 12; ++number) {
        PeerPlan plan;
        plan.host = plan.group = plan.site = fmt::format("g{}", number);
        add(plan);
    }
    world.run_for(2s);
    for (int number = 1; number <= 12; ++number)
        CHECK(
            cluster.lead(fmt::format("g{}", number))->node().index()->chord().successors().size() ==
            11);
}

TEST_CASE_FIXTURE(GroupsScene, "a failover does not take a group out of the ring") {
    for (const char* name : {"a", "b", "c", "d"}) group(name, 3);
    settle();
    world.run_for(5s);
    cluster.lead("c")->set_paused(true);
    CHECK(!world.run_until(
        [&] {
            return std::ranges::any_of(std::array{"a", "b", "d"}, [&](const char* name) {
                return cluster.lead(name)->node().index()->chord().successors().size() != 3;
            });
        },
        20s));
}

TEST_CASE_FIXTURE(GroupsScene,
                  "peers that found the same group on two sides of a partition become one") {
    group("a", 1);
    group("b", 1);
    settle();
    Peer& b = cluster.peers.back();
    cut_off(b);
    world.run_for(30s);
    cluster.wires.block("late1", b.plan.host);
    cluster.wires.block("late2", cluster.peers.front().plan.host);
    join("x", [](PeerPlan& plan) { plan.host = "late1"; });
    cluster.wires.block("late2", "late1");
    cluster.ticket = {b.address};
    join("x", [](PeerPlan& plan) { plan.host = "late2"; });
    until([&] { return cluster.playing(Role::scheduler, "x").size() == 2; });
    cluster.wires.heal();
    settle();
}

TEST_CASE_FIXTURE(GroupsScene, "a new client's first job is placed by a lookup") {
    group("a", 2);
    group("b", 2);
    for (const char* name : {"a", "b"})
        join(name, [&](PeerPlan& plan) { plan.labels[name] = "yes"; });
    settle();
    for (int round = 0; round < 10; ++round)
        for (const std::string name : {"a", "b"})
            CHECK(group_of(submit(1, 1ms, {.needs = {.where = name}}).wait().id) == name);
}

TEST_CASE_FIXTURE(GroupsScene, "a group that has forgotten the others rejoins at a new address") {
    Peer& alone = join("a", [](PeerPlan&) {});
    group("b", 2);
    settle();
    alone.kill();
    alone.platter.memory.reset();
    cluster.wires.change_address(alone.plan.host);
    world.run_for(20s);
    alone.start();
    settle();
    CHECK(alone.mesh().is_wide());
}

TEST_CASE_FIXTURE(GroupsScene,
                  "a borrowed worker that discovers its own process merges no groups") {
    group("a", 2);
    join("b", [](PeerPlan& plan) { plan.labels["rare"] = "yes"; });
    settle();
    const JobId source = submit(1, 1ms, {.needs = {.group = "b"}}).wait().id;
    const JobHandle job =
        submit(1, 1ms, {.needs = {.where = "rare"}, .files = {.input_jobs = {source}}});
    REQUIRE(group_of(job.id()) == "a");
    // So the worker looks for the borrower by multicast.
    for (const Peer* peer : cluster.playing(Role::scheduler, "a"))
        cluster.wires.block_incoming_dials(peer->address);
    until([&] { return lent() == 1; });
    world.run_for(2s);
    cluster.wires.heal();
    until([&] { return executions == 2; });
    CHECK(job.wait().state == State::succeeded);
}
