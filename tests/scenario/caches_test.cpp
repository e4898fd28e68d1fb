// Where chunks are, and when they move.
#include <cstring>

#include "core/limits.hpp"
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

struct CacheScene : Scene {
    CacheScene() { fs::current_path(folder.path()); }
    CacheScene(const CacheScene&) = delete;
    ~CacheScene() { fs::current_path(before); }

    void caches(int count) {
        front();
        for (int host = 1; host <= count; ++host) add({fmt::format("c{}", host), Role::cache});
        world.run_for(1s);
    }
    /// Bytes that do not compress.
    void file(const std::string& name, std::size_t size) {
        std::string bytes(size, '\0');
        for (std::size_t at = 0; at + 8 <= size; at += 8) {
            const std::uint64_t random = world.random();
            std::memcpy(&bytes[at], &random, 8);
        }
        write_file(name, bytes, {.sync = false});
    }
    JobHandle submit_with(const std::string& input, std::int64_t tasks = 1, Duration time = 1s) {
        return submit(tasks, time, {.files = {.inputs = {input}}});
    }
    std::vector<std::size_t> chunk_counts() {
        std::vector<std::size_t> counts;
        for (const Peer* cache : cluster.playing(Role::cache))
            counts.push_back(cache->platter.chunks.size());
        return counts;
    }
    /// How many sound copies each chunk has.
    std::set<int> copies() {
        std::map<ChunkHash, int> counts;
        for (const Peer* cache : cluster.playing(Role::cache))
            for (const auto& [hash, sealed] : cache->platter.chunks)
                counts[hash] += is_sealed(sealed, hash) ? 1 : 0;
        std::set<int> all;
        for (const auto& [hash, count] : counts) all.insert(count);
        return all;
    }

    fs::path before = fs::current_path();
    TempFolder folder;
};

using Counts = std::vector<std::size_t>;
constexpr std::size_t MiB = limits::MiB;

} // namespace

TEST_CASE_FIXTURE(CacheScene,
                  "chunks are kept twice, spread over the caches, and follow their changes") {
    caches(4);
    worker({.host = "w"});
    for (int task = 1; task <= 100; ++task) file(std::to_string(task), 40'000);
    const JobHandle job = submit_with("{}", 100, 1ms);
    CHECK(copies() == std::set{2});
    for (const std::size_t count : chunk_counts())
        CHECK(std::abs(static_cast<int>(count) - 50) < 20);

    cluster.playing(Role::cache).front()->lose_disk();
    world.run_for(5s);
    CHECK(copies() == std::set{2});
    const Peer& fresh = add({"c5", Role::cache});
    world.run_for(5s);
    CHECK(copies() == std::set{2});
    CHECK(fresh.platter.chunks.size() > 30);
    CHECK(job.wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(
    CacheScene, "a busy cache keeps a chunk that has moved, if the new homes are lost meanwhile") {
    caches(2);
    for (int task = 1; task <= 30; ++task) file(std::to_string(task), 40'000);
    submit_with("{}", 30);
    Peer& busy = *cluster.playing(Role::cache).front();
    const std::size_t chunks = busy.platter.chunks.size();
    busy.platter.health = Platter::Health::hanging;
    add({"c3", Role::cache});
    world.run_for(2s);
    for (Peer* cache : cluster.playing(Role::cache))
        if (cache != &busy) cache->lose_disk();
    world.run_for(5s);
    busy.platter.health = Platter::Health::sound;
    world.run_for(5s);
    CHECK(chunk_counts() == Counts{chunks});
}

TEST_CASE("no loss of disks that the referee allows costs a chunk that is moving") {
    for (Duration moment = 0ms; moment < 2s; moment += 50ms) {
        CAPTURE(moment.count());
        CacheScene scene;
        scene.caches(2);
        for (int task = 1; task <= 10; ++task) scene.file(std::to_string(task), 40'000);
        scene.submit_with("{}", 10);
        Peer& slow = *scene.cluster.playing(Role::cache).front();
        const std::size_t chunks = slow.platter.chunks.size();
        slow.platter.least_delay = slow.platter.most_delay = 200ms;
        scene.add({"c3", Role::cache});
        scene.world.run_for(moment);
        for (Peer* cache : scene.cluster.playing(Role::cache))
            if (cache != &slow && scene.referee.may_lose_disk(*cache)) cache->lose_disk();
        scene.world.run_for(10s);
        REQUIRE(scene.chunk_counts().front() == chunks);
    }
}

TEST_CASE_FIXTURE(CacheScene, "nobody waits for caches that are long lost, however many") {
    caches(2);
    Peer& first = worker({.host = "w1"});
    worker({.host = "w2"});
    for (std::size_t lost = 1; lost <= limits::lost_holders + 8; ++lost) {
        CAPTURE(lost);
        Peer& cache = add({fmt::format("brief{}", lost), Role::cache});
        world.run_for(1s);
        cache.kill();
        world.run_for(5s);
        for (int task = 1; task <= 8; ++task) file(std::to_string(task), 40'000);
        const Duration before = world.now();
        CHECK(submit_with("{}", 8, 1ms).wait().state == State::succeeded);
        REQUIRE(world.now() - before < 1s);
    }
    world.run_for(10s);
    const std::uint64_t revision = first.mesh().holders_revision();
    world.run_for(1min);
    CHECK(first.mesh().holders_revision() == revision);
}

TEST_CASE_FIXTURE(CacheScene, "a peer whose disk is full hands its roles to one with room") {
    ups(3);
    file("data", 3 * MiB);
    submit_with("data").wait();
    Peer& full = follower();
    REQUIRE(full.plays(Role::cache));
    full.platter.is_nearly_full = true;
    until([&] { return !full.plays(Role::cache) && !full.plays(Role::scheduler); });
    CHECK(copies() == std::set{2});
    file("more", 3 * MiB);
    CHECK(submit_with("more").wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(CacheScene, "an ID waits for the second cache, until that is given up") {
    caches(2);
    file("data", 100);
    std::ignore = grid().peers();
    cluster.playing(Role::cache).front()->platter.health = Platter::Health::hanging;
    const Duration before = world.now();
    submit_with("data");
    CHECK(world.now() - before > limits::disk_time);
}

TEST_CASE_FIXTURE(CacheScene, "a damaged copy is never used, and is repaired") {
    caches(2);
    file("data", 8 * MiB);
    const JobHandle job = submit_with("data");
    Peer& damaged = *cluster.playing(Role::cache).front();
    for (auto& [hash, sealed] : damaged.platter.chunks) sealed[0] ^= 1;
    Peer& reader = worker({.host = damaged.plan.host});
    CHECK(job.wait().state == State::succeeded);
    CHECK(reader.launcher().inputs.begin()->second.ends_with(read_file("data", 9 * MiB)));
    CHECK(copies() == std::set{2});

    // Also one that nobody reads.
    damaged.platter.chunks.erase(damaged.platter.chunks.begin());
    world.run_for(limits::repair_every + 1s);
    CHECK(copies() == std::set{2});
}

TEST_CASE_FIXTURE(CacheScene, "a chunk that cannot be read for a while is kept") {
    caches(2);
    file("data", 2 * MiB);
    const JobHandle job = submit_with("data");
    for (Peer* cache : cluster.playing(Role::cache)) cache->platter.fails_to_read_chunks = true;
    worker({.host = "w"});
    world.run_for(10s);
    CHECK(executions == 0);
    for (Peer* cache : cluster.playing(Role::cache)) cache->platter.fails_to_read_chunks = false;
    REQUIRE(copies() == std::set{2});
    CHECK(job.wait().state == State::succeeded);
}

TEST_CASE_FIXTURE(CacheScene, "forget frees more chunks than one commit takes") {
    caches(2);
    const std::size_t tasks = 2 * limits::pins_freed_at_once + 1;
    for (std::size_t task = 1; task <= tasks; ++task) file(std::to_string(task), 40'000);
    const JobHandle job = submit_with("{}", tasks);
    REQUIRE(chunk_counts().front() >= tasks);
    job.cancel();
    job.forget();
    world.run_for(1s);
    CHECK(chunk_counts() == Counts{0, 0});
}

TEST_CASE_FIXTURE(CacheScene, "an input that can never fit fails its task") {
    caches(2);
    worker({.host = "w"}).launcher().free = 3 * MiB;
    file("tool", 100'000);
    file("1", 2 * MiB);
    file("2", MiB);
    const JobStatus ended = submit(2, 1s, {.files = {.inputs = {"tool", "{}"}}}).wait();
    CHECK(ended.tasks.failed == 1);
    CHECK(ended.tasks.succeeded == 1);
}

TEST_CASE_FIXTURE(CacheScene, "forget frees chunks, but none that another job needs") {
    caches(2);
    worker({.host = "w"});
    file("both", 2 * MiB);
    file("own", 2 * MiB);
    const JobHandle first = submit(1, 1s, {.files = {.inputs = {"both", "own"}}});
    const JobHandle second = submit_with("both");
    second.wait();
    first.wait();
    CHECK(chunk_counts() == Counts{6, 6});
    Peer& away = *cluster.playing(Role::cache).front();
    away.kill();
    first.forget();
    away.start();
    world.run_for(5s);
    CHECK(chunk_counts() == Counts{3, 3});
    second.forget();
    world.run_for(1s);
    CHECK(chunk_counts() == Counts{0, 0});
}

TEST_CASE_FIXTURE(CacheScene, "a sole copy that is damaged is replaced by the next submission") {
    caches(1);
    file("data", 1 * MiB);
    std::ignore = submit_with("data");
    Platter& disk = cluster.playing(Role::cache).at(0)->platter;
    const auto undamaged = disk.chunks;
    for (auto& [hash, sealed] : disk.chunks) sealed.back() = static_cast<char>(sealed.back() + 1);
    std::ignore = submit_with("data");
    const bool is_repaired = disk.chunks == undamaged;
    CHECK(is_repaired);
}

TEST_CASE_FIXTURE(CacheScene, "what a client uploaded and never submitted is freed") {
    caches(2);
    file("data", 20 * MiB);
    struct Died {};
    const auto die = [](std::string_view, std::uint64_t done, std::uint64_t) {
        if (done > 2 * MiB) throw Died{};
    };
    CHECK_THROWS_AS(submit(1, 1s, {.files = {.inputs = {"data"}}, .on_upload = die}), Died);
    world.run_for(5s);
    CHECK(chunk_counts() == Counts{0, 0});

    // Also if it could not say so.
    const auto vanish = [&](std::string_view what, std::uint64_t done, std::uint64_t total) {
        if (done > 2 * MiB) cluster.wires.block("laptop", "front");
        die(what, done, total);
    };
    CHECK_THROWS_AS(submit(1, 1s, {.files = {.inputs = {"data"}}, .on_upload = vanish}), Died);
    world.run_for(limits::abandoned_upload - 1min);
    CHECK(chunk_counts() != Counts{0, 0});
    world.run_for(2min);
    CHECK(chunk_counts() == Counts{0, 0});
}

TEST_CASE_FIXTURE(
    CacheScene,
    "an upload goes on when a cache dies halfway, and a worker's when the caches are away") {
    caches(3);
    file("data", 30 * MiB);
    Peer& victim = *cluster.playing(Role::cache).front();
    const JobHandle job = submit(
        1, 1s, {.files = {.inputs = {"data"}}, .on_upload = [&](auto, std::uint64_t done, auto) {
                    if (done > 10 * MiB) victim.lose_disk();
                }});
    world.run_for(5s);
    CHECK(copies() == std::set{2});

    cluster.wires.most_delay = 100ms;
    Peer& reader = worker({.host = "w"});
    until([&] { return reader.launcher().intakes == 1; });
    world.run_for(200ms);
    const std::vector<Peer*> away = cluster.playing(Role::cache);
    for (Peer* cache : away) cache->kill();
    world.run_for(10s);
    CHECK(executions == 0);
    CHECK(job.status().reason.contains("no cache that can be reached has it"));
    const Duration back = world.now();
    for (Peer* cache : away) cache->start();
    job.wait();
    CHECK(world.now() - back < 8s);
    CHECK(reader.launcher().intakes == 1);
}

TEST_CASE_FIXTURE(CacheScene,
                  "a worker fetches a shared input once, and the next task's while it computes") {
    caches(2);
    Peer& only = worker({.host = "w", .cpus = 1});
    file("data", 5 * MiB);
    submit_with("data", 100, 10ms).wait();
    submit_with("data", 100, 10ms).wait();
    CHECK(only.launcher().intakes == 1);

    for (const char* name : {"1", "2", "3"}) file(name, MiB);
    const JobHandle job = submit_with("{}", 3, 60s);
    world.run_for(30s);
    CHECK(job.status().tasks.running == 1);
    CHECK(only.launcher().inputs.size() == 3);
}

TEST_CASE_FIXTURE(CacheScene, "tasks go to the worker that has their inputs") {
    caches(2);
    std::vector<Peer*> workers;
    for (const char* host : {"a", "b", "c"}) workers.push_back(&worker({.host = host, .cpus = 1}));
    const auto fetches = [&] {
        std::uint64_t count = 0;
        for (Peer* peer : workers) count += peer->launcher().intakes;
        return count;
    };
    file("data", 5 * MiB);
    submit(1, 1s, {.needs = {.where = "host=b"}, .files = {.inputs = {"data"}}}).wait();
    submit_with("data").wait();
    CHECK(fetches() == 1);

    for (int task = 1; task <= 30; ++task) file(std::to_string(task), 100'000);
    task_time = [&](std::uint64_t) { return world.between(900ms, 1100ms); };
    for (int round = 0; round < 2; ++round)
        grid()
            .submit(Program{{"/task"}}, {rows::Range{1, 30}}, {.files = {.inputs = {"{}"}}})
            .wait();
    CHECK(fetches() <= 1 + 30 + 8);
}

TEST_CASE_FIXTURE(CacheScene, "at no moment of a restart has a peer forgotten that it is a cache") {
    Peer& peer = add({"a"});
    until([&] { return peer.platter.memory && peer.platter.memory->self.roles.has(Role::cache); });
    peer.kill();
    peer.start();
    for (int step = 0; step < 5000; ++step) {
        world.run_for(10us);
        REQUIRE(peer.platter.memory->self.roles.has(Role::cache));
    }
}
