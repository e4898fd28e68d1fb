// What those who watch a grid are told.
#include "core/limits.hpp"
#include "scene.hpp"

using namespace peergrid;
using namespace peergrid::sim;

namespace {

std::pair<std::uint64_t, std::uint64_t> totals(const Timeline& timeline) {
    std::pair<std::uint64_t, std::uint64_t> sum;
    for (const Stretch& stretch : timeline.stretches)
        sum = {sum.first + stretch.succeeded, sum.second + stretch.failed};
    return sum;
}

} // namespace

TEST_CASE_FIXTURE(Scene, "failovers and promotions are remembered by later leads") {
    ups(3);
    const std::string first = lead().plan.host;
    const std::string second = follower().plan.host;
    CHECK(submit(3).wait().state == State::succeeded);
    lead().kill();
    world.run_for(10s);
    heal();

    const GroupStatus group = grid().groups().at(0);
    std::vector<std::string> leads;
    for (const Appointment& one : group.appointments)
        if (one.role == "lead") leads.push_back(one.host);
    CHECK(leads == std::vector{first, second});
    CHECK(group.leads == 2);
    CHECK(group.promotions == 6); // three roles at the start, and the three that were lost
    CHECK(std::ranges::is_sorted(group.appointments, {}, &Appointment::at));
    CHECK(group.tasks.succeeded == 3);
}

TEST_CASE_FIXTURE(Scene, "a timeline tells who ran each task and when, also after a failover") {
    ups(3);
    failing = {4};
    task_time = [](std::uint64_t task) { return Duration(1s) + Duration(1000 * task); };
    const JobHandle job = submit(12);
    world.run_for(500ms);
    const std::vector<Timeline::Running> running = job.timeline().running;
    CHECK(running.size() == 6);
    for (const Timeline::Running& one : running)
        CHECK(std::chrono::abs(one.begin.time_since_epoch() - history.front().at) <
              2 * limits::tick);
    job.wait();
    lead().kill();

    const Timeline timeline = job.timeline();
    CHECK(timeline.gathered == 1);
    REQUIRE(timeline.stretches.size() == 12);
    const auto first = std::ranges::min(timeline.stretches, {}, &Stretch::begin).begin;
    const std::vector<TaskResult> ended = results(job);
    for (const Stretch& stretch : timeline.stretches) {
        CHECK(stretch.peer == ended.at(stretch.task - 1).peer);
        CHECK(stretch.failed == (stretch.task == 4 ? 1 : 0));
        CHECK(stretch.end - stretch.begin == task_time(stretch.task));
        const Duration began = std::ranges::find(history, stretch.task, &Started::task)->at;
        CHECK(std::chrono::abs(stretch.begin - first - (began - history.front().at)) < 200ms);
    }
}

TEST_CASE_FIXTURE(Scene,
                  "a large timeline is gathered in slices while results come, and stays small") {
    ups(2);
    task_time = [](std::uint64_t task) { return task % 2 == 0 ? 50ms : 70ms; };
    padding = std::string(1000, 'x');
    failing = {17, 5000};
    const JobHandle job = submit(6000);
    until([&] { return executions > 5000; }, 10min);
    CHECK(job.timeline().gathered < 1);
    while (!has_ended(job.status().state)) {
        std::ignore = job.timeline();
        world.run_for(2s);
    }
    const Timeline timeline = job.timeline();
    CHECK(timeline.gathered == 1);
    CHECK(timeline.stretches.size() <= limits::timeline_stretches);
    CHECK(timeline.stretches.size() > limits::timeline_stretches / 4);
    CHECK(totals(timeline) == std::pair<std::uint64_t, std::uint64_t>(5998, 2));
}

TEST_CASE_FIXTURE(Scene,
                  "a listing has every unfinished job, and as many ended ones as are asked for") {
    ups(1);
    std::vector<std::string> ids;
    for (int number = 0; number < 6; ++number) {
        const bool waits = number % 3 == 0;
        const JobHandle job = submit(1, 1ms, {.needs = {.gpus = waits ? 1U : 0U}});
        if (!waits) job.wait();
        ids.push_back(job.id());
    }
    const auto listed = [&](std::uint64_t ended) {
        std::string numbers;
        for (const JobStatus& job : grid().jobs({ended}))
            numbers += std::to_string(std::ranges::find(ids, job.id) - ids.begin());
        return numbers;
    };
    CHECK(listed(0) == "03");
    CHECK(listed(1) == "035");
    CHECK(listed(3) == "02345");
    CHECK(listed(5) == "012345");
    CHECK(grid().jobs().front().needs.gpus == 1);
}

TEST_CASE_FIXTURE(Scene, "a listing of several pages has each job once, in order") {
    ups(1);
    std::vector<std::string> ids;
    while (ids.size() <= 2 * limits::page_jobs) ids.push_back(submit(1, 1ms, {}).wait().id);
    CHECK(std::ranges::equal(grid().jobs(), ids, {}, &JobStatus::id));
}
