#include "customer.hpp"

#include <ranges>

#include <fmt/core.h>

#include "../support/test_tasks.hpp"

namespace peergrid::soak {

using namespace harness;

Customer::Customer(const TestGrid& grid, unsigned number)
    : grid_(grid.connect()), dice_(std::random_device()()),
      folder_(fmt::format("customer-{}", number)) {
    make_folders(folder_);
}

// Each task gets a shared input, and gives it back as a file and as its output.
Customer::Order Customer::files_order(std::int64_t count) {
    std::string data(400'000 + dice_() % 2'000'000, '\0');
    std::ranges::generate(data, [&] { return static_cast<char>(dice_()); });
    const std::string input = folder_ + "/data";
    write_file(input, data, {.sync = false});
    return {grid_.submit(Shell{"{ echo {}; cat " + input + "; } | tee copy"},
                         {rows::Range{1, count}}, {.files = {.inputs = {input}}}),
            static_cast<std::uint64_t>(count),
            [data, folder = folder_](const ResultReader& reader, const TaskResult& result) {
                const TempFolder out(folder);
                const std::string expected = fmt::format("{}\n{}", result.task, data);
                return result.output == expected && reader.fetch({out.path(), true}) == 1 &&
                       read_file(out.path() / "copy", 2 * expected.size()) == expected;
            }};
}

Customer::Order Customer::draw_order() {
    const auto some = [&](unsigned most) { return static_cast<std::int64_t>(1 + dice_() % most); };
    const auto kind = dice_() % 3;
    if (kind == 0) return files_order(some(4));
    if (kind == 1) {
        const std::int64_t count = some(20'000);
        return {grid_.map(test_tasks::identity, std::views::iota(std::int64_t{1}, count + 1)),
                static_cast<std::uint64_t>(count),
                [](const ResultReader&, const TaskResult& result) {
                    return result.state == State::succeeded &&
                           decode<std::uint64_t>(result.output) == result.task;
                }};
    }
    const std::int64_t count = some(40);
    return {
        grid_.submit(Shell{"sleep 0.2; echo {}; [ $(({} % 7)) != 0 ]"}, {rows::Range{1, count}}),
        static_cast<std::uint64_t>(count), [](const ResultReader&, const TaskResult& result) {
            return result.output == fmt::format("{}\n", result.task) &&
                   result.exit == (result.task % 7 == 0 ? 1 : 0);
        }};
}

void Customer::check(const Order& order) const {
    std::uint64_t seen = 0;
    for (ResultReader reader = order.job.read(); const TaskResult* result = reader.next();)
        require(
            result->task == ++seen && order.is_right(reader, *result),
            fmt::format("task {} of {} is wrong: {}", result->task, order.job.id(), result->error));
    require(seen == order.tasks, order.job.id() + " lacks tasks");
}

void Customer::order() {
    const auto began = std::chrono::steady_clock::now();
    const JobHandle job = orders_.emplace_back(draw_order()).job;
    // The promises let a task fail that was on three lost workers.
    const auto was_unlucky = [](const Failures& cause) {
        return contains(cause.error, "workers were lost");
    };
    for (JobStatus status; status = job.wait(), std::ranges::any_of(status.failures, was_unlucky);
         job.retry()) {
        fmt::print("{}: {}; retrying it\n", job.id(), status.reason);
        require(++retries <= 1 + jobs / 1000, "too many tasks were on three lost workers");
    }
    check(orders_.back());
    longest =
        std::max<std::chrono::duration<double>>(longest, std::chrono::steady_clock::now() - began);
    ++jobs;
    tasks += orders_.back().tasks;
}

void Customer::settle(std::size_t kept) {
    for (; orders_.size() > kept; orders_.pop_front()) {
        check(orders_.front());
        orders_.front().job.forget();
    }
}

} // namespace peergrid::soak
