// `sim report`: runs the experiments, and sets out what they found.
#pragma once

#include "sim/study/findings.hpp"

namespace peergrid::sim {

struct ReportPlan {
    std::uint64_t grids = 20;
    std::size_t clusters = 1000; ///< In the largest grid.
    std::uint64_t seed = 1;
};

/// On all cores, with the same result however many. `on_progress` is called on this thread, and may
/// throw.
[[nodiscard]] std::vector<Experiment>
run_experiments(const ReportPlan& plan,
                const std::function<void(std::uint64_t done, std::uint64_t total)>& on_progress);

/// With no script, and nothing from elsewhere.
[[nodiscard]] std::string report_page(const std::vector<Experiment>& experiments,
                                      const ReportPlan& plan);
[[nodiscard]] std::string report_csv(const std::vector<Experiment>& experiments);
[[nodiscard]] std::string plot_svg(const Figure& figure);

} // namespace peergrid::sim
