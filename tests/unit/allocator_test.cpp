// A pool's decisions, against a batch system that is only a list.
#include "pool/allocator.hpp"

#include <doctest/doctest.h>

#include "core/fail.hpp"
#include "core/limits.hpp"

using namespace peergrid;
using namespace peergrid::pool;
using namespace std::chrono_literals;

namespace {

struct Story : BatchSystem {
    std::string check() override { return {}; }
    std::vector<Allocation> list() override {
        if (is_down) unavailable("it is down");
        return allocations;
    }
    std::string submit(const Words& /*worker*/) override {
        asked_at.push_back(now);
        if (refusals-- > 0) unavailable("refused");
        allocations.push_back({std::to_string(asked_at.size()), true, told_cpus});
        if (std::exchange(loses_answer, false)) unavailable("timed out");
        return allocations.back().id;
    }
    void withdraw(const std::string& id) override {
        std::erase_if(allocations,
                      [&](const Allocation& one) { return one.id == id && one.is_queued; });
    }
    void cancel_all() override { allocations.clear(); }
    [[nodiscard]] fs::path log_of(const std::string& /*id*/) const override { return {}; }

    void pass(Duration time) {
        for (const Time end = now + time; now < end;)
            allocator.step(jobs, workers, now += limits::pool_round);
    }
    JobStatus& add_job(std::uint64_t waiting) {
        return jobs.emplace_back(
            JobStatus{.id = "job", .tasks = {.total = waiting, .waiting = waiting}});
    }
    PeerStatus& start(std::size_t index, std::uint32_t cpus) {
        allocations.at(index).is_queued = false;
        return workers.emplace_back(PeerStatus{
            .cpus = cpus,
            .memory = 1 << 30,
            .labels = {{label::allocation, allocations[index].id}, {label::seconds, "3600"}}});
    }

    Time now;
    std::vector<Allocation> allocations;
    std::vector<Time> asked_at;
    int refusals = 0;
    bool is_down = false;
    bool loses_answer = false;
    std::uint32_t told_cpus = 4;
    std::string said;
    std::vector<JobStatus> jobs;
    std::vector<PeerStatus> workers;
    Allocator allocator{*this,
                        {.most = 5, .idle = 5min},
                        [this](const std::string& line) { said += line + '\n'; },
                        now};
};

} // namespace

TEST_CASE_FIXTURE(Story, "after five refusals it resumes, having waited longer each time") {
    refusals = 5;
    add_job(9);
    pass(1h);
    CHECK(allocations.size() == 3);
    REQUIRE(asked_at.size() == 8);
    CHECK(asked_at[0] - Time{} <= 1s);
    for (std::size_t i = 0; i < 5; ++i) CHECK(asked_at[i + 1] - asked_at[i] == 1s * (1 << i));
}

TEST_CASE_FIXTURE(
    Story, "it counts a request whose answer was lost, and asks nothing while it cannot count") {
    add_job(4);
    is_down = true;
    pass(5s);
    CHECK(asked_at.empty());
    is_down = false;
    loses_answer = true;
    pass(1h);
    CHECK(allocations.size() == 1);
}

TEST_CASE_FIXTURE(Story, "work that is gone in a moment, or follows another job, calls for none") {
    add_job(100);
    pass(limits::pool_round);
    jobs[0].follows_another = true;
    pass(1min);
    CHECK(asked_at.empty());
}

TEST_CASE_FIXTURE(Story,
                  "it asks for one allocation until it knows their size, and never over its most") {
    told_cpus = 0;
    JobStatus& job = add_job(40);
    pass(1min);
    REQUIRE(allocations.size() == 1);
    start(0, 16);
    job.tasks = {.waiting = 24, .running = 16};
    pass(1min);
    CHECK(allocations.size() == 3);
    job.tasks.waiting = 1'000'000'000'000;
    pass(1min);
    CHECK(allocations.size() == 5);

    job.tasks.waiting = 0;
    pass(limits::surplus_allocation / 2);
    CHECK(allocations.size() == 5);
    pass(limits::surplus_allocation);
    CHECK(allocations.size() == 1);
}

TEST_CASE_FIXTURE(Story, "jobs that its allocations cannot run call for no more") {
    add_job(1);
    pass(2s);
    start(0, 4);
    jobs.clear();
    add_job(100).needs.gpus = 1;
    add_job(100).needs.cpus = 5;
    add_job(100).needs.memory = 2U << 30;
    add_job(100).needs.where = "ssd";
    add_job(100).needs.group = "other";
    add_job(100).policy.timeout = 2h;
    pass(1h);
    CHECK(asked_at.size() == 1);
    add_job(4).needs = {.memory = 1 << 29, .where = "cpus>=4"};
    pass(1min);
    CHECK(asked_at.size() == 2);
}

TEST_CASE_FIXTURE(Story,
                  "allocations that end without having worked are asked for ever more rarely") {
    add_job(1);
    for (const Time end = now + 3h; now < end; pass(20s)) allocations.clear();
    CHECK(asked_at.size() < 30);
    CHECK(asked_at.back() - asked_at[asked_at.size() - 2] >= limits::longest_back_off);
}

TEST_CASE_FIXTURE(Story,
                  "it warns of a task that outlasts its allocation, and not of one that ends") {
    const bool ends = [] {
        SUBCASE("it ends") {
            return true;
        }
        SUBCASE("it does not") {}
        return false;
    }();
    JobStatus& job = add_job(2);
    pass(2s);
    start(0, 4);
    pass(1min);
    job.tasks.succeeded = ends ? 1 : 0;
    pass(1min);
    workers.clear();
    allocations.clear();
    pass(5s);
    CHECK(said.contains("has ended before any task did") != ends);
    CHECK(allocations.size() == 1);
}
