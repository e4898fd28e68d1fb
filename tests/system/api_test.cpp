// The C++ API.
#include <cmath>
#include <ranges>

#include "../support/checks.hpp"
#include "../support/test_tasks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

int no_task(int value) {
    return value;
}

} // namespace

TEST_CASE_FIXTURE(TestGrid, "map streams a range, and the job can be fetched by its ID") {
    start_seven();
    const auto job = connect().map(test_tasks::identity, std::views::iota(1, 50'001));
    std::int64_t expected = 1;
    for (const std::int64_t value : job.results()) expected += value == expected ? 1 : 0;
    CHECK(expected == 50'001);

    std::int64_t total = 0;
    for (const std::int64_t value : connect().job<std::int64_t>(job.id()).results()) total += value;
    CHECK(total == 1'250'025'000);
    check_prints(Child({BUILD_DIR "/bin/sum"}, env()).wait(), "500500\n");
    CHECK(connect().jobs().size() == 2);
}

TEST_CASE("results throws at a failed task, and outcomes goes on") {
    const auto job = Grid::local().map(test_tasks::misbehave, Words{"a", "throw", "abort", "b"});
    Words seen;
    for (const auto& outcome : job.outcomes())
        seen.push_back(outcome ? outcome.value() : outcome.error());
    CHECK(seen == Words{"a", "thrown on purpose", "killed by SIGABRT (Aborted)", "b"});

    auto results = job.results();
    auto at = results.begin();
    CHECK(*at == "a");
    CHECK_THROWS_WITH_AS(*++at, "task 2: thrown on purpose", TaskError);
}

TEST_CASE("raw bytes, NaN and infinity survive") {
    const Grid grid = Grid::local();
    std::vector<double> doubles;
    for (const double value :
         grid.map(test_tasks::same_double, std::array{std::nan(""), -HUGE_VAL, 0.1}).results())
        doubles.push_back(value);
    REQUIRE(doubles.size() == 3);
    CHECK(std::isnan(doubles[0]));
    CHECK(doubles[1] == -HUGE_VAL);
    CHECK(doubles[2] == 0.1);

    Bytes bytes(3'000'000, 0xFF);
    bytes.front() = 0;
    const auto job = grid.map(test_tasks::reversed, std::array{bytes});
    std::ranges::reverse(bytes);
    CHECK((*job.results().begin() == bytes));
    CHECK(job.read().next()->output.size() < bytes.size() + 10);
}

TEST_CASE("commands, and mistakes") {
    const Grid grid = Grid::local();
    CHECK(
        (*Job<Stdout>(grid.submit(Shell{"echo {}"}, {rows::Range{5, 5}})).results().begin()).text ==
        "5\n");
    CHECK_THROWS_WITH_AS(std::ignore = grid.map(no_task, std::array{1}),
                         doctest::Contains("PEERGRID_TASK"), Error);
    CHECK_THROWS_WITH_AS(std::ignore = grid.job("main-nope").status(),
                         doctest::Contains("no such job"), Error);
    CHECK(grid.map(test_tasks::identity, std::vector<int>{}).wait().state == State::succeeded);
}

TEST_CASE("a private grid may stall for longer than any network timeout") {
    const Grid grid = Grid::local({.cpus = 1});
    const std::string pid = std::to_string(grid.peers().at(0).pid);
    CHECK(grid.submit(Shell{"kill -STOP " + pid + "; sleep 4; kill -CONT " + pid}).wait().state ==
          State::succeeded);
    CHECK_THROWS_WITH_AS(grid.submit(Shell{"kill -9 " + pid}).wait(),
                         doctest::Contains("has ended"), Error);
}
