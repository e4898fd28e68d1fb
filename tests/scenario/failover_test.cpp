#include "chaos/trial.hpp"
#include "scene.hpp"
#include "scheduler/fact_log.hpp"

using namespace peergrid;
using namespace peergrid::sim;

TEST_CASE_FIXTURE(Scene, "killing the lead, and then its successor, restarts no task elsewhere") {
    ups(4);
    task_time = [](std::uint64_t) { return 30s; };
    const JobHandle job = submit(8);
    std::set<const Peer*> killed;
    for (int round = 0; round < 2; ++round) {
        world.run_for(5s);
        killed.insert(&lead());
        lead().kill();
    }
    CHECK(job.wait().state == State::succeeded);
    for (const auto& [task, peers] : starts)
        CHECK((peers.size() == 1 || killed.contains(peers.front())));
    CHECK(job.status().copies == 2);
}

TEST_CASE_FIXTURE(Scene,
                  "three machines survive the loss of one with its disk, and then of a second") {
    ups(3);
    const JobHandle job = submit(30);
    for (int round = 0; round < 2; ++round) {
        world.run_for(2s);
        std::ignore = results(job, false);
        lead().lose_disk();
    }
    CHECK(results(job).size() == 30);
    CHECK(job.status().state == State::succeeded);
    for (const Role role : all_roles) CHECK(lead().plays(role));
}

TEST_CASE_FIXTURE(Scene, "the second copy moves to another host when one comes") {
    for (const char* host : {"h1", "h1"}) add({host});
    heal();
    submit(2).wait();
    const Peer& far = add({"h2"});
    until([&] { return cluster.playing(Role::scheduler).size() == 3; });
    until([&] {
        return cluster.playing(Role::scheduler).size() == 2 &&
               cluster.playing(Role::cache).size() == 2;
    });
    for (const Role role : held_roles) CHECK(far.plays(role));
}

TEST_CASE_FIXTURE(Scene, "a worker behind NAT works through a failover, and is never promoted") {
    ups(2);
    const Peer& hidden = add({.host = "h3", .behind_nat = true});
    heal();
    lead().lose_disk();
    const JobHandle job = submit(8);
    CHECK(job.wait().copies == 1);
    CHECK(std::ranges::any_of(starts,
                              [&](const auto& entry) { return entry.second.front() == &hidden; }));
    CHECK_FALSE(hidden.member().is_holder());
}

TEST_CASE_FIXTURE(Scene, "a restarted scheduler does not displace the lead") {
    ups(3);
    Peer& first = lead();
    first.kill();
    until([&] { return cluster.lead() != nullptr; });
    const Peer& second = lead();
    first.start();
    world.run_for(60s);
    CHECK(cluster.lead() == &second);
    CHECK(second.member().epoch == 2);
}

TEST_CASE_FIXTURE(Scene, "a scheduler that may lack jobs calls an unknown ID unavailable") {
    ups(2);
    Peer& stale = follower();
    Peer& fresh = lead();
    stale.kill();
    const std::string id = submit(1).id();
    fresh.kill();
    stale.start();
    CHECK_THROWS_WITH_AS(std::ignore = grid().job(id).status(), doctest::Contains("is unavailable"),
                         Error);
    CHECK(grid().jobs().empty());
    CHECK(grid().may_lack_jobs());
    CHECK_THROWS_WITH_AS(std::ignore = grid().job("a name").status(),
                         doctest::Contains("is unavailable"), Error);
    fresh.start();
    heal();
    CHECK_THROWS_WITH_AS(std::ignore = grid().job("a name").status(),
                         doctest::Contains("no such job"), Error);
    CHECK(grid().job(id).wait().state == State::succeeded);
    CHECK_THROWS_WITH_AS(std::ignore = grid().job("main-00000000").status(),
                         doctest::Contains("no such job"), Error);
}

TEST_CASE_FIXTURE(Scene, "peers that have lost their disks do not claim that there are no jobs") {
    Peer& monitor = add({"h1", Role::monitor});
    Peer& keeper = add({"h2", Role::scheduler});
    const std::string id = submit(1).id();
    keeper.kill();
    monitor.lose_disk();
    monitor.start();
    add({"h3", Role::scheduler});
    const Grid fresh(cluster.connect());
    CHECK_THROWS_WITH_AS(std::ignore = fresh.job(id).status(), doctest::Contains("is unavailable"),
                         Error);
    keeper.start();
    world.run_for(5s);
    CHECK(fresh.job(id).status().tasks.total == 1);
}

TEST_CASE_FIXTURE(Scene, "a new lead catches up before it hands out tasks") {
    add({"h1", Role::monitor});
    Peer& first = add({"h1", Role::scheduler});
    heal();
    std::array heirs{&add({"h2", Role::scheduler}), &add({"h3", Role::scheduler})};
    add({.host = "h4", .promote = false});
    heal();
    // The smaller id will lead, and its slow disk keeps it far behind.
    std::ranges::sort(heirs, {}, [](const Peer* peer) { return peer->member().id; });
    heirs[0]->platter.least_delay = heirs[0]->platter.most_delay = 500ms;
    padding = std::string(1'000'000, 'x');
    task_time = [](std::uint64_t) { return 50ms; };
    submit(60).wait();
    world.run_for(200ms);
    first.kill();
    world.run_for(30s);
    CHECK(cluster.lead() == heirs[0]);
    CHECK(executions == 60);
}

TEST_CASE_FIXTURE(Scene, "both sides of a partition take jobs, and merge when it heals") {
    ups(4);
    const Peer& old_lead = lead();
    cut_off(old_lead);
    const JobHandle outside = submit(3);
    const JobHandle inside = Grid(cluster.connect(old_lead.plan.host)).submit(Program{{"/task"}});
    CHECK(outside.wait().state == State::succeeded);
    CHECK(inside.wait().state == State::succeeded);
    cluster.wires.heal();
    heal();
    CHECK(grid().jobs().size() == 2);
    CHECK(executions == 4);
}

TEST_CASE_FIXTURE(
    Scene, "a scheduler that was cut off hears the workers before it hands out their tasks") {
    for (const char* host : {"h1", "h2"})
        add({host, host[1] == '1' ? Role::monitor : Role::scheduler});
    add({"h1", Role::scheduler});
    for (const char* host : {"h3", "h4", "h5"}) add({.host = host, .promote = false});
    heal();
    const JobHandle job = submit(200);
    cut_off(follower());
    world.run_for(15s);
    cluster.wires.heal();
    CHECK(job.wait().state == State::succeeded);
    CHECK(executions == 200);
}

TEST_CASE_FIXTURE(Scene, "a peer that is taken down hands over first") {
    ups(3);
    const JobHandle job = submit(4);
    job.wait();
    Peer& leaver = lead();
    leaver.stop();
    until([&] { return !leaver.is_running(); }, 2s);
    REQUIRE(cluster.playing(Role::scheduler).size() == 2);
    for (const Peer* heir : cluster.playing(Role::scheduler))
        CHECK(heir->platter.marks().covers(leaver.platter.marks()));
}

TEST_CASE_FIXTURE(Scene, "a scheduler whose disk hangs resigns") {
    ups(3);
    Peer& sick = follower();
    sick.platter.health = Platter::Health::hanging;
    CHECK(submit(2).wait().copies == 2);
    CHECK(sick.is_running());
    CHECK_FALSE(sick.plays(Role::scheduler));
}

TEST_CASE_FIXTURE(Scene, "a lost worker's task is called off when its result turns up after all") {
    add({"m", Role::monitor});
    for (const char* host : {"s1", "s2"}) add({host, Role::scheduler});
    Peer& first = worker({.host = "w1"});
    world.run_for(1s);
    task_time = [&](std::uint64_t) { return history.size() == 1 ? 1s : 1h; };
    const JobHandle job = submit(1);
    world.run_for(500ms);

    // Only the lead syncs the result, and its heir knows nothing of that.
    Peer& witness = lead();
    Peer& heir = follower();
    heir.platter.health = Platter::Health::hanging;
    world.run_for(1s);
    for (Peer* peer : {&first, &witness, &heir}) peer->kill();
    heir.platter.health = Platter::Health::sound;
    heir.platter.is_nearly_full = true; // so that it hands out nothing yet
    heir.start();
    Peer& second = worker({.host = "w2"});
    world.run_for(20s);

    // The order is still on its way when the result becomes safe.
    const auto usual = std::pair(cluster.wires.least_delay, cluster.wires.most_delay);
    cluster.wires.least_delay = cluster.wires.most_delay = 1500ms;
    heir.platter.is_nearly_full = false;
    world.run_for(200ms);
    std::tie(cluster.wires.least_delay, cluster.wires.most_delay) = usual;
    cluster.wires.block(heir.plan.host, "w2");
    witness.start();
    world.run_for(1s);
    REQUIRE(heir.platter.marks().covers(witness.platter.marks()));
    REQUIRE(history.size() == 1);
    world.run_for(1s);
    cluster.wires.heal();
    world.run_for(100ms);
    CHECK(starts[1] == std::vector<const Peer*>{&first, &second});
    CHECK(second.launcher().in_use().empty());
    CHECK(results(job).at(0).output == "1#1");
}

TEST_CASE("a seed replays exactly") {
    const auto log_of = [](std::uint64_t seed) {
        std::string log;
        std::ignore = run_trial(seed, [&](std::string_view line) { log += line; });
        return log;
    };
    CHECK(log_of(12) == log_of(12));
    CHECK(log_of(12) != log_of(13));
}

TEST_CASE_FIXTURE(Scene, "a leader that lacks a job's retry learns of it from the worker") {
    add({"h1", Role::monitor});
    for (const char* host : {"h2", "h3"}) add({host, Role::scheduler});
    worker({"h4"});
    heal();
    task_time = [](std::uint64_t) { return 60s; };
    const JobHandle job = submit(1);
    until([&] { return executions == 1; });
    job.cancel();
    Peer& stale = follower();
    Peer& fresh = lead();
    stale.kill();
    job.retry();
    until([&] { return executions == 2; });
    fresh.kill();
    stale.start();
    world.run_for(20s);
    fresh.start();
    heal();
    CHECK(job.wait().state == State::succeeded);
    CHECK(executions == 2);
}

TEST_CASE_FIXTURE(Scene, "candidates that reach each other only through a third end the election") {
    add({"h1", Role::monitor});
    Peer& first = add({"h1", Role::scheduler});
    heal();
    std::array others{&add({"h2", Role::scheduler}), &add({"h3", Role::scheduler}),
                      &add({"h4", Role::scheduler})};
    heal();
    std::ranges::sort(others, {}, [](const Peer* peer) { return peer->member().id; });
    // Each candidate's claim reaches the other before that one has synced its own.
    for (const std::size_t index : {0U, 1U}) {
        others[index]->platter.least_delay = others[index]->platter.most_delay = 80ms;
        cluster.wires.block(others[index]->plan.host, others[1 - index]->plan.host);
    }
    cluster.wires.delay_route(first.address, others[1]->address, 10ms);
    world.run_for(20s);
    first.kill();
    until([&] { return cluster.lead() != nullptr; }, 1s);
    CHECK(lead().member().epoch < 5);
}

TEST_CASE_FIXTURE(Scene, "a new client submits to the higher of two leaders") {
    Peer& lower = add({"h1", Role::scheduler});
    heal();
    Peer& higher = add({"h2", Role::scheduler});
    worker({"h3"});
    heal();
    cluster.wires.block("h1", "h2");
    cluster.wires.block("h2", "h1");
    until([&] { return lower.member().serves && higher.member().serves; });
    world.run_for(5s);
    cluster.wires.delay_route(higher.address, "laptop", 50ms);
    CHECK(submit(1).wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(Scene, "a peer with a new address replaces its stale connection at once") {
    ups(2);
    std::array peers{&lead(), &follower()};
    std::ranges::sort(peers, {}, [](const Peer* peer) { return peer->member().id; });
    // So that the peer with the smaller ID has dialled, and would keep its own connection.
    peers[0]->kill();
    world.run_for(10s);
    peers[0]->start();
    heal();
    const PeerId moved = peers[1]->member().id;
    REQUIRE(peers[0]->mesh().contact(moved)->dialled);
    peers[0]->set_paused(true);
    cluster.wires.change_address(peers[1]->plan.host);
    until([&] { return peers[1]->mesh().linked(peers[0]->member().id) == nullptr; });
    const LinkId stale = peers[0]->mesh().session(moved);
    peers[0]->set_paused(false);
    until([&] { return peers[0]->mesh().session(moved) != stale; }, limits::lost_after * 3 / 4);
    CHECK(peers[0]->mesh().linked(moved) != nullptr);
}

TEST_CASE_FIXTURE(Scene, "an enrolment supersedes the releases that its leader did not have") {
    constexpr PeerId worker_id{7};
    Process process(world, "test", 0);
    std::array<Platter, 2> platters;
    SimDisk enrolling_disk(world, process, platters[0]);
    SimDisk releasing_disk(world, process, platters[1]);
    FactLog enrolling(enrolling_disk.open_facts(), process);
    FactLog releasing(releasing_disk.open_facts(), process);
    std::vector<Fact> entries;
    releasing.on_fact = [&](const Fact& fact, bool) { entries.push_back(fact); };
    releasing.begin_epoch(2, {});
    for (int count = 0; count < 10; ++count)
        releasing.append({.kind = Fact::Kind::released, .peer = worker_id});

    SUBCASE("in a later epoch") {
        enrolling.begin_epoch(3, {});
    }
    SUBCASE("as its leader yields") {
        enrolling.begin_epoch(1, {});
        enrolling.supersede_epoch(2);
    }
    enrolling.append({.kind = Fact::Kind::enrolled, .peer = worker_id});
    for (const Fact& fact : entries) enrolling.accept(fact);
    CHECK(enrolling.ledger().roster().contains(worker_id));
}
