// One workload at a small size, a usual one and ten times that.
#pragma once

#include "bench.hpp"
#include "harness/dashboard.hpp"

namespace peergrid::bench {

/// One size of it, on a grid of its own.
struct Trial : TestGrid {
    /// Times one step, under a name that is the same at every size.
    void time(const std::string& step, const std::function<void()>& work);
    /// The same for a command, which must exit with `exit`. Returns what it printed.
    std::string time(const std::string& step, const Words& arguments, int exit = 0);
    void time_dashboard(const std::string& step, const std::function<void(const Dashboard&)>& use);
    /// Two steps: the last job through the C++ API, and through the dashboard.
    void time_views();
    void weigh_peers();

    unsigned size = 0;
    std::vector<std::pair<std::string, double>> steps;
    double largest = 0; ///< Megabytes: of a peer, a dashboard, or a command that was timed alone.
};

/// Prints each step's times, and the largest process. $PEERGRID_ONLY picks series by their titles.
void series(const std::string& title, const std::vector<unsigned>& sizes,
            const std::function<void(Trial&)>& run);

} // namespace peergrid::bench
