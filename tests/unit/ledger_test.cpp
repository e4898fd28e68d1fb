#include "scheduler/ledger.hpp"

#include <algorithm>
#include <functional>
#include <random>

#include <doctest/doctest.h>

#include "core/limits.hpp"
#include "core/pack.hpp"

using namespace peergrid;
using Kind = Fact::Kind;

namespace {

Fact submitted(std::uint64_t tasks) {
    return {.kind = Kind::submitted,
            .job = "j",
            .body = pack(JobSpec{.words = {"true"}, .sources = {{Source::Format::range, tasks}}})};
}

Fact results(std::uint32_t generation, TaskRange succeeded, TaskRange failed) {
    return {.kind = Kind::results,
            .job = "j",
            .generation = generation,
            .tasks = TaskSet(succeeded),
            .failed = TaskSet(failed),
            .body = "."};
}

// Checks the state after the facts in many orders.
void in_any_order(std::vector<Fact> facts, const std::function<void(const JobRecord&)>& check) {
    std::mt19937 dice(1);
    for (int round = 0; round < 100; ++round) {
        std::ranges::shuffle(facts, dice);
        Ledger ledger;
        for (const Fact& fact : facts) ledger.apply(fact);
        check(*ledger.find("j"));
    }
}

} // namespace

TEST_CASE("a success beats a failure, and a retry reopens the failed and the cancelled") {
    in_any_order({submitted(6),
                  results(0, {1, 3}, {3, 5}),
                  results(0, only(3), only(1)),
                  {.kind = Kind::cancelled, .job = "j"},
                  {.kind = Kind::retried, .job = "j", .generation = 1},
                  results(1, {}, only(5))},
                 [](const JobRecord& job) {
                     CHECK(job.succeeded == TaskSet({1, 4}));
                     CHECK(job.decided.without(job.succeeded) == TaskSet(only(5)));
                     CHECK_FALSE(job.cancelled);
                     CHECK_FALSE(job.has_ended());
                 });
}

TEST_CASE("a tombstone beats every fact") {
    in_any_order({submitted(2),
                  results(0, {1, 3}, {}),
                  {.kind = Kind::forgotten, .job = "j"},
                  {.kind = Kind::retried, .job = "j", .generation = 4}},
                 [](const JobRecord& job) {
                     CHECK(job.forgotten);
                     CHECK_FALSE(job.whole);
                     CHECK(job.succeeded.empty());
                 });
}

TEST_CASE("jobs that were forgotten long ago have no record each, and stay forgotten") {
    Ledger ledger;
    ledger.apply({.kind = Kind::forgotten, .job = "j", .stream = StreamId{1}, .number = 5});
    for (std::size_t other = 0; other < 10 * limits::fresh_tombstones; ++other)
        ledger.apply({.kind = Kind::forgotten, .job = std::to_string(other)});
    ledger.apply(submitted(2));
    CHECK(ledger.jobs().size() == limits::fresh_tombstones);
    CHECK(ledger.listed().empty());
    CHECK(ledger.find("j")->forgotten);
    CHECK(ledger.find("j")->marks.at(StreamId{1}) == 5);
    CHECK(ledger.find("other") == nullptr);
}

TEST_CASE("a failure of all tasks at once does not widen the reads of later results") {
    const Fact refused{.kind = Kind::results, .job = "j", .failed = TaskSet({1, 1'000'001})};
    in_any_order({submitted(1'000'000), refused},
                 [](const JobRecord& job) { CHECK(job.wide_failures.size() == 1); });
    in_any_order({submitted(1'000'000), refused, results(1, {1, 3}, {})}, [](const JobRecord& job) {
        CHECK(job.widest_result == 2);
        CHECK(job.wide_failures.empty());
    });
}

TEST_CASE("one worker process counts as one loss, however often it drops out") {
    const auto lost = [](std::uint64_t boot) {
        return Fact{.kind = Kind::lost,
                    .job = "j",
                    .peer = PeerId{7},
                    .boot = boot,
                    .tasks = TaskSet(only(1))};
    };
    in_any_order({submitted(1), lost(1), lost(1), lost(1), lost(2)},
                 [](const JobRecord& job) { CHECK(job.losses.of(1) == 2); });
}

TEST_CASE("the loss of one worker process counts in each generation") {
    const auto make_loss = [](std::uint32_t generation) {
        return Fact{.kind = Kind::lost,
                    .job = "j",
                    .generation = generation,
                    .peer = PeerId{7},
                    .boot = 1,
                    .tasks = TaskSet(only(1))};
    };
    in_any_order({submitted(1), make_loss(0), make_loss(1)},
                 [](const JobRecord& job) { CHECK(job.losses.of(1) == 1); });
}
