// What the benchmarks share. Each checks what it times, and throws if that is wrong.
#pragma once

#include <fmt/core.h>

#include "harness/test_grid.hpp"

namespace peergrid::bench {

using namespace harness;

/// Seconds.
[[nodiscard]] double time_of(const std::function<void()>& work);
[[nodiscard]] double median(std::vector<double> values);
[[nodiscard]] double median_of(unsigned runs, const std::function<double()>& measure);
void check(bool holds, const std::string& what);
/// "1\n2\n..."
[[nodiscard]] std::string numbers(unsigned count);

struct Measured : Ended {
    double seconds = 0;
    double megabytes = 0; ///< Its peak.
};
/// `peergrid ARGUMENTS` in the grid's scratch folder, which must exit with `exit`.
Measured measure(const TestGrid& grid, const Words& arguments, int exit = 0);
/// Calls that return their number.
JobHandle submit_calls(const Grid& grid, std::int64_t count);
/// Of a job that prints each task's number: the median of some runs of `submit --wait`.
[[nodiscard]] double tasks_a_second(const TestGrid& grid, unsigned count, const Words& work,
                                    unsigned runs);

/// One line of the report. Goals are not enforced: timings belong to the machine that made them.
void report(const std::string& work, const std::string& figure, const std::string& goal = {},
            std::optional<bool> met = {});

void report_ms(const std::string& work, double seconds, int goal_ms);

/// The median of three runs of tests/bench/rivals/measure.
[[nodiscard]] double rival(const std::string& name, const std::string& workload);

/// Seconds to hash a file five times, send it over TLS four times, and write it four times, two of
/// them synced, all at once.
[[nodiscard]] double transfer_floor(const fs::path& file);
/// How often a second two threads can start /bin/echo and read its output.
[[nodiscard]] double spawn_floor();
/// How many rows a second SQLite stores, with a synced commit for each `rows`.
[[nodiscard]] double commit_floor(unsigned rows);

void speed(bool with_rivals);
void jobs();
void files(bool with_rivals);
void failover();
void overload();
void operating();
void scale();
void features();
void crowds();
void distance();
void store();
void groups();
void simulator();

} // namespace peergrid::bench
