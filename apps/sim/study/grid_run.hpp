// `sim grid`: one job on the real roles, on as many simulated machines as are asked for.
#pragma once

#include <peergrid/job.hpp>

#include "core/ids.hpp"

namespace peergrid::sim {

struct GridPlan {
    std::uint64_t workers = 100;        ///< Of one cpu each, in groups of 100.
    std::optional<std::uint64_t> tasks; ///< By default, ten for each worker.
    Duration task = std::chrono::minutes(1);
    Duration latency = std::chrono::milliseconds(1); ///< One way.
    Duration churn{}; ///< A machine's mean time to its next power cut; 0 for never.
    std::uint64_t seed = 1;

    [[nodiscard]] std::uint64_t task_count() const { return tasks.value_or(10 * workers); }
    /// If no slot were ever idle.
    [[nodiscard]] double ideal_seconds() const;
};

struct GridFindings {
    std::uint64_t groups = 0;
    TaskCounts tasks;
    double seconds = 0;
    double busy_share = 0;       ///< Of all slots' time, on attempts that gave a result.
    std::uint64_t run_twice = 0; ///< Attempts beyond each task's first.
    std::uint64_t power_cuts = 0;
    double mean_lead_load = 0; ///< Messages a second, in and out.
    double busiest_lead_load = 0;
};

/// Throws Error if the plan is past a limit, or the job does not end.
[[nodiscard]] GridFindings run_grid(const GridPlan& plan, const Progress& progress);

} // namespace peergrid::sim
