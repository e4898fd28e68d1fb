#include "core/task_set.hpp"

#include <bitset>
#include <random>

#include <doctest/doctest.h>

using namespace peergrid;

namespace {

constexpr std::size_t universe = 48;
using Model = std::bitset<universe>;

Model model_of(const TaskSet& tasks) {
    Model model;
    for (std::size_t task = 0; task < universe; ++task) model[task] = tasks.contains(task);
    return model;
}

TaskSet random_set(std::mt19937& dice) {
    TaskSet tasks;
    Model model;
    for (auto steps = dice() % 12; steps > 0; --steps) {
        const std::uint64_t begin = dice() % universe;
        const TaskRange range{begin, std::min<std::uint64_t>(universe, begin + dice() % 9)};
        const bool adds = dice() % 3 != 0;
        adds ? tasks.add(range) : tasks.remove(range);
        for (auto task = range.begin; task < range.end; ++task) model[task] = adds;
        REQUIRE(model_of(tasks) == model);
        REQUIRE(tasks.size() == model.count());
    }
    return tasks;
}

} // namespace

TEST_CASE("a TaskSet agrees with a bitset") {
    std::mt19937 dice(1);
    for (int round = 0; round < 1000; ++round) {
        TaskSet a = random_set(dice);
        const TaskSet b = random_set(dice);
        CHECK(model_of(a.without(b)) == (model_of(a) & ~model_of(b)));
        CHECK(model_of(a.common(b)) == (model_of(a) & model_of(b)));
        const TaskSet rest = a.without(b);
        a.remove(b);
        CHECK(a == rest);
    }
}

TEST_CASE("neighbouring ranges merge, so a finished job is one range") {
    TaskSet tasks;
    for (const std::uint64_t task : {3U, 1U, 5U, 2U, 4U}) tasks.add(only(task));
    REQUIRE(tasks.ranges().size() == 1);
    CHECK(tasks.ranges()[0] == TaskRange{1, 6});
    CHECK(tasks.run_end(2) == 6);
    CHECK(tasks.run_end(6) == 6);
}

TEST_CASE("a tally counts overlaps") {
    TaskTally tally;
    tally.count(TaskSet({1, 5}));
    tally.count(TaskSet({3, 8}));
    tally.count(TaskSet(only(4)));
    CHECK(std::vector{tally.of(2), tally.of(3), tally.of(4), tally.of(8)} ==
          std::vector{1U, 2U, 3U, 0U});
    CHECK(tally.at_least(2) == TaskSet({3, 5}));
    CHECK(tally.next_edge(1) == 3);
}
