// A client that submits one kind of job after another, and checks every result: when it comes, and
// again many faults later, before it forgets the job.
#pragma once

#include <deque>
#include <random>

#include "harness/test_grid.hpp"

namespace peergrid::soak {

/// Calls throw if a result is wrong or missing.
class Customer {
public:
    Customer(const harness::TestGrid& grid, unsigned number);

    void order();
    /// Checks and forgets all but the latest few.
    void settle(std::size_t kept);

    std::uint64_t jobs = 0;
    std::uint64_t tasks = 0;
    std::uint64_t retries = 0;
    std::chrono::duration<double> longest{}; ///< From a submission to its last result.

private:
    struct Order {
        JobHandle job;
        std::uint64_t tasks;
        std::function<bool(const ResultReader&, const TaskResult&)> is_right;
    };

    [[nodiscard]] Order draw_order();
    [[nodiscard]] Order files_order(std::int64_t count);
    void check(const Order& order) const;

    Grid grid_;
    std::mt19937 dice_;
    std::string folder_; // below the working folder
    std::deque<Order> orders_;
};

} // namespace peergrid::soak
