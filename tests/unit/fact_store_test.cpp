// One contract, kept by the simulated store and by the real one.
#include <list>

#include <doctest/doctest.h>

#include "lossy_vfs.hpp"
#include "sim/disk.hpp"
#include "store/folder_disk.hpp"

using namespace peergrid;

namespace {

struct Simulated {
    Simulated() { restart(); }
    void turn() { world.step(); }
    void set_failing(bool fails) {
        platter.health = fails ? sim::Platter::Health::failing : sim::Platter::Health::sound;
    }
    void restart() {
        store.reset();
        process = std::make_shared<sim::Process>(world, "", 0);
        store = disk.emplace(world, *process, platter).open_facts();
    }
    void cut_power() { restart(); }

    sim::World world{1};
    sim::Platter platter;
    std::shared_ptr<sim::Process> process;
    std::optional<sim::SimDisk> disk;
    std::unique_ptr<FactStore> store;
};

struct Sqlite {
    Sqlite() {
        set_failing(false);
        folders.emplace_back();
        open();
    }
    void turn() { loop.turn(); }
    static void set_failing(bool fails) { LossyVfs::instance().fails = fails; }
    void open() {
        store.reset();
        store = disks.emplace_back(folders.back().path(), loop, StoreOptions{.vfs = LossyVfs::name})
                    .open_facts();
    }
    // As after kill -9: the files as they were written, with nothing closed.
    void restart() {
        const fs::path old = folders.back().path();
        LossyVfs::instance().copy_synced(old, folders.emplace_back().path());
        fs::copy(old, folders.back().path(),
                 fs::copy_options::overwrite_existing | fs::copy_options::recursive);
        open();
    }
    void cut_power() {
        const fs::path old = folders.back().path();
        LossyVfs::instance().copy_synced(old, folders.emplace_back().path());
        open();
    }

    EventLoop loop;
    std::list<TempFolder> folders;
    std::list<FolderDisk> disks;
    std::unique_ptr<FactStore> store;
};

FactPtr result(std::uint64_t stream, std::uint64_t number, const JobId& job,
               TaskRange tasks = {1, 2}) {
    return std::make_shared<const Fact>(Fact{.kind = Fact::Kind::results,
                                             .job = job,
                                             .tasks = TaskSet(tasks),
                                             .body = std::string(3000, 'x'),
                                             .stream = StreamId{stream},
                                             .number = number});
}

std::string commit(auto& machine, std::vector<FactPtr> facts) {
    std::optional<std::string> outcome;
    machine.store->commit(std::move(facts), [&](const std::string& error) { outcome = error; });
    while (!outcome) machine.turn();
    return *outcome;
}

// Such as "1.1a 1.2b+", with a plus for a tombstone.
std::string listing(const std::function<void(const FactStore::Visitor&)>& read) {
    std::string text;
    read([&](const FactPtr& fact) {
        text += fmt::format("{}{}.{}{}{}", text.empty() ? "" : " ", raw(fact->stream), fact->number,
                            fact->job, fact->kind == Fact::Kind::forgotten ? "+" : "");
        return true;
    });
    return text;
}

std::string all(auto& machine) {
    return listing([&](const auto& visit) { machine.store->replay(visit); });
}

} // namespace

TEST_CASE_TEMPLATE("a completed commit survives a power cut", Machine, Simulated, Sqlite) {
    Machine machine;
    REQUIRE(commit(machine, {result(1, 1, "a"), result(1, 2, "b")}).empty());
    machine.cut_power();
    CHECK(all(machine) == "1.1a 1.2b");
    REQUIRE(commit(machine, {result(1, 3, "a")}).empty());
    machine.cut_power();
    CHECK(all(machine) == "1.1a 1.2b 1.3a");
}

TEST_CASE_TEMPLATE("a commit that has not completed is whole or absent", Machine, Simulated,
                   Sqlite) {
    Machine machine;
    machine.store->commit({result(1, 1, "a"), result(1, 2, "a")}, [](const std::string&) {});
    machine.cut_power();
    const std::string found = all(machine);
    CHECK((found.empty() || found == "1.1a 1.2a"));
}

TEST_CASE_TEMPLATE("what a restart finds is synced, even if the commit that wrote it was not",
                   Machine, Simulated, Sqlite) {
    Machine machine;
    REQUIRE(commit(machine, {result(1, 1, "a")}).empty());
    machine.set_failing(true);
    CHECK_FALSE(commit(machine, {result(1, 2, "a")}).empty());
    machine.set_failing(false);
    machine.restart();
    const std::string found = all(machine);
    machine.cut_power();
    CHECK(all(machine) == found);
    CHECK(found.starts_with("1.1a"));
}

TEST_CASE_TEMPLATE("facts are found by stream and by the tasks that they span", Machine, Simulated,
                   Sqlite) {
    Machine machine;
    REQUIRE(commit(machine, {result(1, 1, "a", {20, 30}), result(2, 1, "a", {1, 10}),
                             result(1, 2, "b", {1, 10}), result(1, 3, "a", {10, 20})})
                .empty());
    CHECK(listing([&](const auto& visit) { machine.store->read_stream(StreamId{1}, 1, visit); }) ==
          "1.2b 1.3a");
    CHECK(listing([&](const auto& visit) {
              machine.store->read_stream(StreamId{3}, 0, visit);
          }).empty());
    CHECK(listing([&](const auto& visit) {
              machine.store->read_shelf("a", Fact::results_shelf, {9, 20}, 10, visit);
          }) == "2.1a 1.3a");
}

TEST_CASE("a log whose files are deleted fails its commits, and is written again as it closes") {
    EventLoop loop;
    const TempFolder parent;
    const fs::path directory = parent.path() / "state";
    FolderDisk disk(directory, loop, {});
    struct {
        EventLoop& loop;
        std::unique_ptr<FactStore> store;
        void turn() { loop.turn(); }
    } machine{loop, disk.open_facts()};
    REQUIRE(commit(machine, {result(1, 1, "a")}).empty());
    fs::remove_all(directory);
    CHECK(commit(machine, {result(1, 2, "a")}).contains("was deleted"));
    machine.store.reset();
    bool is_open = false;
    disk.run_in_background(
        Role::scheduler, [&] { machine.store = disk.open_facts(); },
        [&](const std::string&) { is_open = true; });
    while (!is_open) loop.turn();
    CHECK(all(machine) == "1.1a 1.2a");
}

TEST_CASE_TEMPLATE("a tombstone takes the place of each run of its job's facts", Machine, Simulated,
                   Sqlite) {
    Machine machine;
    REQUIRE(commit(machine, {result(1, 1, "a"), result(1, 2, "a"), result(1, 3, "b"),
                             result(1, 4, "a"), result(2, 1, "a")})
                .empty());
    REQUIRE(
        commit(machine, {std::make_shared<const Fact>(result(1, 5, "a")->tombstone())}).empty());
    machine.cut_power();
    CHECK(all(machine) == "1.2a+ 1.3b 1.5a+ 2.1a+");
    CHECK(listing([&](const auto& visit) {
              machine.store->read_shelf("a", Fact::results_shelf, {0, 9}, 9, visit);
          }).empty());
}
