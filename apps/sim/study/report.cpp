#include "sim/study/report.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "core/ids.hpp"
#include "sim/study/experiments.hpp"

namespace peergrid::sim {

std::vector<Experiment>
run_experiments(const ReportPlan& plan,
                const std::function<void(std::uint64_t, std::uint64_t)>& on_progress) {
    std::vector<Experiment> experiments;
    for (const auto make :
         {comparison, rn_tree_table, supernode_visits, nodewiz_experiments, ya_experiments})
        experiments.push_back(make(plan.clusters));

    // Grid by grid, so that the progress is even.
    std::vector<std::packaged_task<Experiment::Samples()>> trials;
    std::vector<std::pair<Experiment*, std::future<Experiment::Samples>>> results;
    for (std::uint64_t grid = 0; grid < plan.grids; ++grid)
        for (Experiment& experiment : experiments)
            for (const auto& trial : experiment.trials) {
                trials.emplace_back(std::bind_front(trial, scramble(scramble(plan.seed) + grid)));
                results.emplace_back(&experiment, trials.back().get_future());
            }
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
    for (std::jthread& thread : threads)
        thread = std::jthread([&](const std::stop_token& stop) {
            for (std::size_t own = next++; own < trials.size() && !stop.stop_requested();
                 own = next++)
                trials[own]();
        });
    for (std::size_t done = 0; auto& [experiment, result] : results) {
        for (const Sample& sample : result.get())
            experiment->figures.at(sample.figure).add(sample.series, sample.x, sample.value);
        on_progress(++done, results.size());
    }
    return experiments;
}

} // namespace peergrid::sim
